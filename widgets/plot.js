// plotly.js is 5 MB, so one copy is fetched from the kernel and shared by the whole page.
function loadPlotly(model) {
  if (globalThis.ixPlotly) return Promise.resolve(globalThis.ixPlotly);
  return new Promise((resolve, reject) => {
    model.on("msg:custom", (_, [source] = []) => {
      if (!source) return;
      // Posing as CommonJS keeps the bundle away from any AMD loader on the page.
      const parts = ["const module = {exports: {}}, define = undefined;", source, ";export default module.exports;"];
      const url = URL.createObjectURL(new Blob(parts, { type: "text/javascript" }));
      import(url).then((loaded) => resolve((globalThis.ixPlotly ??= loaded.default)), reject);
    });
    model.send({ want: "plotly" });
  });
}

const indexOf = ({ pointNumber: at, data }) => (Array.isArray(at) ? at[0] * data.z[0].length + at[1] : at);

// A large map's hover texts would be megabytes, so the kernel is asked for each.
function askOnHover(model, el, chart, currentSpec) {
  const tip = Object.assign(el.appendChild(document.createElement("div")), { className: "ix-tip", hidden: true });
  let wanted;
  chart.on("plotly_hover", ({ points: [point], event }) => {
    const { asks, shown } = currentSpec();
    if (!asks) return;
    const { left, top, width } = el.getBoundingClientRect();
    tip.style.left = `${Math.max(0, Math.min(event.clientX - left + 14, width - 400))}px`;
    tip.style.top = `${event.clientY - top + 14}px`;
    model.send({ shown, hover: (wanted = indexOf(point)) });
  });
  chart.on("plotly_unhover", () => ([wanted, tip.hidden] = [undefined, true]));
  model.on("msg:custom", ({ hover, text }) => {
    if (text && hover === wanted) [tip.innerHTML, tip.hidden] = [text, false];
  });
}

function render(loading, { model, el }) {
  const chart = el.appendChild(document.createElement("div"));
  const images = Object.assign(el.appendChild(document.createElement("div")), { className: "ix-images" });
  let Plotly, spec, parsed, width, colour, due;

  function draw() {
    if (!width || !model.get("spec").byteLength) return;
    if (parsed !== (parsed = model.get("spec"))) spec = JSON.parse(new TextDecoder().decode(parsed));
    const { data, layout, config } = spec;
    chart.style.height = `${layout.height}px`;
    if (!Plotly) return;
    layout.font.color = colour ??= getComputedStyle(el).color;
    layout.modebar = { bgcolor: "rgba(0,0,0,0)", color: "#8a8f98", activecolor: colour };
    const first = !chart.on;
    const shapes = [...(layout.shapes ?? []), ...model.get("marks")];
    Plotly.react(chart, data, { ...layout, shapes, width }, { ...config, responsive: false });
    if (!first) return;
    chart.on("plotly_click", pick);
    askOnHover(model, el, chart, () => spec);
  }

  function pick({ points }) {
    model.send({ shown: spec.shown, points: points.map((point) => [point.curveNumber, indexOf(point)]) });
  }

  for (const format of ["png", "svg"]) {
    addButton(images, format.toUpperCase(), "Download this figure at the size of a slide", async () => {
      const layout = { ...chart.layout, ...spec.slide };
      const size = { format, width: layout.width, height: layout.height, scale: format === "png" ? 2 : 1 };
      save(`${spec.name}.${format}`, await Plotly.toImage({ data: chart.data, layout }, size));
    });
  }

  const resized = new ResizeObserver(([{ contentRect }]) => {
    if (width === (width = Math.floor(contentRect.width))) return;
    requestAnimationFrame(draw);
  });
  const themed = new MutationObserver(() => {
    colour = undefined;
    draw();
  });
  resized.observe(el);
  themed.observe(document.body, { attributeFilter: ["data-jp-theme-name"] });
  // One message may change both.
  const drawOnce = () => (due ??= Promise.resolve().then(() => ((due = undefined), draw())));
  model.on("change:spec", drawOnce);
  model.on("change:marks", drawOnce);
  loading.then((loaded) => {
    Plotly = loaded;
    draw();
  });
  return () => {
    resized.disconnect();
    themed.disconnect();
    Plotly?.purge(chart);
  };
}

// The library starts on its way while the other widgets are still being built.
export default () => {
  let loading;
  return {
    initialize: ({ model }) => void (loading = loadPlotly(model)),
    render: (view) => render(loading, view),
  };
};
