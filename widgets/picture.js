// A picture of an element: the browser draws a copy of it inside an SVG, under the document's styles.
async function pictureOf(page) {
  const [copy, { width, height }] = [page.cloneNode(true), page.getBoundingClientRect()];
  const controls = page.querySelectorAll("input, select");
  copy.querySelectorAll("input, select").forEach((control, index) => {
    control.setAttribute("value", controls[index].value);
    control.options?.[controls[index].selectedIndex]?.setAttribute("selected", "");
  });
  const rulesOf = (sheet) => {
    try {
      return [...sheet.cssRules].flatMap((rule) => (rule.styleSheet ? rulesOf(rule.styleSheet) : rule));
    } catch {
      return []; // another site's
    }
  };
  const rules = [...document.styleSheets].flatMap(rulesOf);
  const used = rules.filter((rule) => /:root|widget|jupyter-button|lm-Tab|lm-mod-hidden|plotly/.test(rule.selectorText));
  const frame = document.createElement("div");
  frame.style = `background: var(--jp-layout-color0); width: ${width}px`;
  frame.appendChild(document.createElement("style")).textContent = used.map((rule) => rule.cssText).join("");
  frame.append(copy);
  const size = { width: Math.ceil(width), height: Math.ceil(Math.min(height, 1400)) };
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="${size.width}" height="${size.height}">
    <foreignObject width="100%" height="100%">${new XMLSerializer().serializeToString(frame)}</foreignObject></svg>`;
  const image = Object.assign(new Image(), { src: `data:image/svg+xml,${encodeURIComponent(svg)}` });
  await image.decode();
  const canvas = Object.assign(document.createElement("canvas"), size);
  canvas.getContext("2d").drawImage(image, 0, 0);
  return canvas.toDataURL("image/webp", 0.9);
}
