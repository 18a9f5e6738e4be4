function render({ model, el }) {
  let asked = false; // other views of the same widget get the answer too
  for (const kind of model.get("kinds")) {
    const button = el.appendChild(document.createElement("button"));
    button.className = "jupyter-widgets jupyter-button ix-download";
    button.textContent = kind.toUpperCase();
    button.title = `Download the sweep as ${kind.toUpperCase()}`;
    button.onclick = () => {
      asked = true;
      model.send({ kind });
    };
  }
  model.on("msg:custom", ({ name }, buffers) => {
    if (!asked) return;
    asked = false;
    const href = URL.createObjectURL(new Blob(buffers));
    Object.assign(document.createElement("a"), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  });
}

export default { render };
