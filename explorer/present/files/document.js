enliven(document.body);
for (const figure of document.querySelectorAll("figure")) {
  const spec = JSON.parse(figure.lastChild.textContent);
  let width;
  const draw = () => {
    if (width === (width = figure.clientWidth)) return;
    Plotly.react(figure.firstChild, spec.data, layoutAt(spec, width), spec.config);
  };
  draw();
  addEventListener("resize", draw);
}
