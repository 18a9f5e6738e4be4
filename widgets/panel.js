// JupyterLab would take the arrow keys and Enter for moving between cells.
globalThis.ixKeepKeys ??= ({ target }) =>
  target.closest?.(".ix-explorer") && target.setAttribute("data-lm-suppress-shortcuts", "");
document.addEventListener("focusin", globalThis.ixKeepKeys);
// A click on a tab or a figure leaves the focus in a text box, so that what was typed wouldn't count.
globalThis.ixCommit ??= ({ target }) =>
  target.closest?.(".ix-explorer :is(.lm-TabBar, .ix-plot)") && document.activeElement.closest(".ix-explorer input")?.blur();
document.addEventListener("pointerdown", globalThis.ixCommit, true);

function render({ model, el }) {
  let actions;
  function show() {
    const focused = el.contains(document.activeElement) && document.activeElement.dataset.action;
    const before = el.querySelector(".ix-grid");
    const [scrolled, sorted] = [before?.scrollTop, before?.querySelector("[aria-sort]")];
    const previous = actions;
    el.innerHTML = model.get("html");
    const buttons = [...el.querySelectorAll("[data-action]")];
    actions = buttons.map((button) => button.dataset.action).join();
    // The same rows again keep their order, their scroll and the keyboard's place.
    if (!actions || actions !== previous) return;
    const heading = sorted && el.querySelectorAll(".ix-grid th")[sorted.cellIndex];
    while (heading && heading.ariaSort !== sorted.ariaSort) sortGrid(heading);
    el.querySelector(".ix-grid")?.scrollTo(0, scrolled);
    buttons.find((button) => button.dataset.action === focused)?.focus({ preventScroll: true });
  }
  enliven(el);
  el.addEventListener("click", ({ target }) => {
    const button = target.closest("[data-action]") ?? target.closest("tr")?.querySelector("[data-action]");
    if (button) model.send({ shown: model.get("shown"), action: button.dataset.action });
  });
  model.on("change:html", show);
  show();
}

export default { render };
