async function load(source) {
  // Posing as CommonJS keeps the bundle away from any AMD loader on the page.
  const parts = ["const module = {exports: {}}, define = undefined;", source, ";export default module.exports;"];
  return (await import(URL.createObjectURL(new Blob(parts, { type: "text/javascript" })))).default;
}

// A figure may come first, and wait for it.
function initialize({ model }) {
  const shared = (globalThis.ixPlotly ??= Promise.withResolvers());
  shared.loading ??= load(model.get("source")).then(shared.resolve, shared.reject);
}

export default { initialize };
