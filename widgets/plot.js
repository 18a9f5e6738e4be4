// plotly.js is 5 MB, so one copy is fetched from the kernel and shared by the whole page.
function loadPlotly(model) {
  if (globalThis.ixPlotly) return Promise.resolve(globalThis.ixPlotly);
  return new Promise((resolve, reject) => {
    model.on("msg:custom", (_, [source]) => {
      // Posing as CommonJS keeps the bundle away from any AMD loader on the page.
      const parts = ["const module = {exports: {}}, define = undefined;", source, ";export default module.exports;"];
      const url = URL.createObjectURL(new Blob(parts, { type: "text/javascript" }));
      import(url).then((loaded) => resolve((globalThis.ixPlotly ??= loaded.default)), reject);
    });
    model.send({ want: "plotly" });
  });
}

function render({ model, el }) {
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
    if (first) chart.on("plotly_click", pick);
  }

  function pick({ points }) {
    const index = ({ pointNumber: at, data }) => (Array.isArray(at) ? at[0] * data.z[0].length + at[1] : at);
    model.send({ shown: spec.shown, points: points.map((point) => [point.curveNumber, index(point)]) });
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
  loadPlotly(model).then((loaded) => {
    Plotly = loaded;
    draw();
  });
  return () => {
    resized.disconnect();
    themed.disconnect();
    Plotly?.purge(chart);
  };
}

export default { render };
