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
  chart.style.minHeight = "480px";
  let Plotly;

  function draw() {
    const { data, layout, config } = structuredClone(model.get("figure"));
    if (!Plotly || !data || !chart.offsetWidth) return;
    layout.font.color = getComputedStyle(el).getPropertyValue("--jp-ui-font-color1") || "#1f2328";
    layout.width = chart.offsetWidth;
    const first = !chart.on;
    Plotly.react(chart, data, layout, config);
    if (first) chart.on("plotly_click", ({ points }) => model.send({ clicked: points[0].x }));
  }

  const resized = new ResizeObserver(() => requestAnimationFrame(draw));
  const themed = new MutationObserver(draw);
  resized.observe(el);
  themed.observe(document.body, { attributeFilter: ["data-jp-theme-name"] });
  model.on("change:figure", draw);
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
