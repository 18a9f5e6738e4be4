function render({ model, el }) {
  let waiting = 0; // other views of the same widget get the answers too
  for (const label of model.get("labels")) {
    addButton(el, label, `Download: ${label}`, () => {
      el.ariaBusy = ++waiting > 0;
      model.send({ label });
    }, "ix-download");
  }
  model.on("msg:custom", ({ name }, buffers) => {
    if (!waiting) return;
    el.ariaBusy = --waiting > 0;
    if (!name) return;
    const href = URL.createObjectURL(new Blob(buffers));
    save(name, href);
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  });
}

export default { render };
