// The slider stops at powers of two, and at the sizes halfway between them.
const STOPS = [1, ...Array.from({ length: 34 }, (_, i) => (2 + (i % 2)) << (i >> 1))];

function render({ model, el }) {
  el.classList.add("ix-size");
  el.innerHTML = `<label><span></span><input type="text" inputmode="numeric"></label>
    <input type="range" min="0" max="${STOPS.length - 1}">`;
  const [box, slider] = el.querySelectorAll("input");
  el.querySelector("span").textContent = model.get("description");
  slider.ariaLabel = `${model.get("description")} slider`;

  function show() {
    box.value = slider.ariaValueText = model.get("value");
    const stop = STOPS.findIndex((size) => size >= box.value);
    slider.value = stop < 0 ? slider.max : stop;
  }
  function set(value) {
    model.set("value", String(value));
    model.save_changes();
  }
  box.onchange = () => set(box.value);
  box.onkeydown = ({ key }) => key === "Enter" && set(box.value); // JupyterLab would swallow it
  slider.oninput = () => set(STOPS[slider.value]);
  model.on("change:value", show);
  show();
}

export default { render };
