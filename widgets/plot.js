const SNAP = 6; // pixels
const DOUBLE_CLICK_MS = 300; // as plotly has it

const indexOf = ({ pointNumber: at, data }) => (Array.isArray(at) ? at[0] * data.z[0].length + at[1] : at);

// The hover texts of a sweep or a map would be most of its bytes, so the kernel is asked for each.
function askOnHover(model, el, chart, currentSpec) {
  const tip = Object.assign(el.appendChild(document.createElement("div")), { className: "ix-tip", hidden: true });
  let wanted, mouse;
  const hide = () => ([wanted, tip.hidden] = [undefined, true]);
  chart.on("plotly_hover", ({ points, event }) => {
    const { asks, shown } = currentSpec();
    const hover = points.filter((x) => asks.includes(x.curveNumber)).map((x) => [x.curveNumber, indexOf(x)]);
    if (!hover.length) return;
    hover.sort(([a], [b]) => a - b);
    [wanted, mouse] = [`${shown} ${hover}`, event];
    model.send({ shown, hover });
  });
  chart.on("plotly_unhover", hide);
  model.on("change:spec", hide);
  model.on("msg:custom", ({ shown, hover, texts }) => {
    if (`${shown} ${hover}` !== wanted) return;
    [tip.innerHTML, tip.hidden] = [texts.map((text) => `<div>${text}</div>`).join(""), false];
    const { left, top, width } = el.getBoundingClientRect();
    tip.style.left = `${Math.max(0, Math.min(mouse.clientX - left + 14, width - tip.offsetWidth))}px`;
    tip.style.top = `${mouse.clientY - top + 14}px`;
  });
}

// Over a sweep, a click means the nearest curve, and the cliff of that curve if one is close by.
function clickedPoints(chart, { points, event }) {
  const { xaxis } = points[0];
  const { left, top } = chart.getBoundingClientRect();
  const dx = (x) => Math.abs(left + xaxis._offset + xaxis.c2p(x) - event.clientX);
  const dy = ({ yaxis = "y" }, y) => {
    const axis = chart._fullLayout[yaxis.replace("y", "yaxis")];
    return y == null ? 1e6 : Math.abs(top + axis._offset + axis.c2p(y) - event.clientY);
  };
  const nearest = (items, distance) => items.reduce((a, b) => (distance(b) < distance(a) ? b : a));
  const shown = chart.data.filter((trace) => trace.meta && trace.visible !== "legendonly");
  const spots = shown.flatMap((trace) => {
    const own = trace.x.map((x, i) => ({ x, y: trace.y[i], trace, ...trace.meta }));
    return trace.meta.cliffsOf ? own.filter(({ x }) => dx(x) <= SNAP) : nearest(own, ({ x }) => dx(x));
  });
  if (!spots.length) return points.map((point) => [point.curveNumber, indexOf(point)]);
  const closest = nearest(spots, (spot) => Math.hypot(dx(spot.x), dy(spot.trace, spot.y)));
  const series = closest.cliffsOf ?? closest.curveOf;
  const cliffs = spots.filter((spot) => spot.cliffsOf === series);
  const { x } = closest.cliffsOf || !cliffs.length ? closest : nearest(cliffs, (spot) => dx(spot.x));
  const carrier = chart.data.findIndex((trace) => trace.legendgroup === series);
  return [[carrier, chart.data[carrier].x.indexOf(x)]];
}

function render({ model, el }) {
  const frame = el.appendChild(document.createElement("div"));
  const chart = frame.appendChild(document.createElement("div"));
  const images = Object.assign(el.appendChild(document.createElement("div")), { className: "ix-images", hidden: true });
  let Plotly, spec, parsed, width, colour, due, picking;

  async function draw() {
    if (!width || !model.get("spec").byteLength) return;
    if (parsed !== (parsed = model.get("spec"))) spec = JSON.parse(new TextDecoder().decode(parsed));
    const layout = layoutAt(spec, width);
    chart.style.height = `${layout.height}px`;
    if (!Plotly) return;
    layout.font.color = colour ??= getComputedStyle(el).color;
    layout.modebar = { bgcolor: "rgba(0,0,0,0)", color: "#8a8f98", activecolor: colour };
    layout.shapes = [...(layout.shapes ?? []), ...model.get("marks")];
    const first = !chart.on;
    const drawn = Plotly.react(chart, spec.data, layout, spec.config);
    if (first) {
      images.hidden = false;
      chart.on("plotly_click", pick);
      chart.on("plotly_doubleclick", () => clearTimeout(picking));
      askOnHover(model, el, chart, () => spec);
    }
    await drawn;
    el.dispatchEvent(new Event("ix-drawn", { bubbles: true }));
  }

  // It waits to see that the click isn't half of a double click, which zooms out.
  function pick(click) {
    const message = { shown: spec.shown, points: clickedPoints(chart, click) };
    clearTimeout(picking);
    if (click.event.detail < 2) picking = setTimeout(() => model.send(message), DOUBLE_CLICK_MS);
  }

  for (const format of ["png", "svg"]) {
    addButton(images, format.toUpperCase(), "Download this figure at the size of a slide", async () => {
      const layout = { ...chart.layout, legend: spec.layout.legend, ...spec.slide };
      const size = { format, width: layout.width, height: layout.height, scale: format === "png" ? 2 : 1 };
      save(`${spec.name}.${format}`, await Plotly.toImage({ data: chart.data, layout }, size));
    }, "ix-download");
  }

  const resized = new ResizeObserver(([{ contentRect }]) => {
    if (width === (width = Math.floor(contentRect.width))) return;
    setTimeout(draw); // after this frame, which shows the rest of the page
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
  (globalThis.ixPlotly ??= Promise.withResolvers()).promise.then((loaded) => {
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
