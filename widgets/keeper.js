const inApp = "voila" in document.body.dataset;
const linked = new URLSearchParams(location.search).get("study");
const storageKey = `iree-explorer ${location.pathname} ${linked}`;

function afterEachChange(model, delay, act) {
  let timer;
  const restart = () => (clearTimeout(timer), (timer = setTimeout(act, delay)));
  model.on("change:revision", restart);
  return restart;
}

// Each tab keeps its own work, which a reload brings back.
function keepInApp(model) {
  const earlier = sessionStorage.getItem(storageKey) ?? linked;
  if (earlier) model.send({ open: earlier });
  afterEachChange(model, 100, () => model.send({ store: true }));
  model.on("msg:custom", ({ store }) => store && sessionStorage.setItem(storageKey, store));
  // Voila ends a closed page's kernel by a request that must repeat this cookie, but never sets it.
  if (!/\b_xsrf=/.test(document.cookie)) {
    const random = [...crypto.getRandomValues(new Uint8Array(16))].map((x) => x.toString(16).padStart(2, "0"));
    document.cookie = `_xsrf=${random.join("")}; path=/; SameSite=Strict`;
  }
}

// The work is kept at once. Its picture takes a while, and so waits until the user and jobs pause.
function keepInNotebook(model, el) {
  const pageOf = () => el.closest(".jp-Notebook .ix-explorer");
  afterEachChange(model, 250, () => pageOf() && model.send({ picture: "", width: 0 }));
  const save = afterEachChange(model, 1000, async () => {
    const [page, revision] = [pageOf(), model.get("revision")];
    if (!page?.clientWidth || page.querySelector(".ix-job")) return;
    model.send({ revision, width: page.clientWidth, picture: await pictureOf(page) });
  });
  // The first figure is drawn well after the first change.
  globalThis.addEventListener("ix-drawn", ({ target }) => target.closest(".ix-explorer")?.contains(el) && save());
  save();
}

function addDarkSwitch(el) {
  const set = (dark) => {
    for (const root of [document.documentElement, document.body]) root.classList.toggle("ix-dark", dark);
    document.body.dataset.jpThemeName = dark ? "JupyterLab Dark" : "JupyterLab Light";
    button.ariaPressed = dark;
  };
  const button = addButton(el, "Dark", "Switch between light and dark", () => {
    set(button.ariaPressed !== "true");
    localStorage.setItem("iree-explorer dark", button.ariaPressed);
  });
  set(JSON.parse(localStorage.getItem("iree-explorer dark")) ?? matchMedia("(prefers-color-scheme: dark)").matches);
}

function addCopyLink(model, el) {
  let waiting = false; // other views of the same widget get the answer too
  const button = addButton(el, "Copy link", "An address that opens this view in the app", () => {
    waiting = true;
    model.send({ link: inApp ? location.origin + location.pathname : "" });
  });
  model.on("msg:custom", async ({ link }) => {
    if (!link || !waiting) return;
    waiting = false;
    try {
      await navigator.clipboard.writeText(link);
      button.textContent = "Copied";
      setTimeout(() => (button.textContent = "Copy link"), 2000);
    } catch {
      prompt("Copy this link:", link); // there is no clipboard over plain HTTP
    }
  });
}

let kept = false;

function render({ model, el }) {
  addCopyLink(model, el);
  if (!inApp) return keepInNotebook(model, el);
  addDarkSwitch(el);
  // Earlier work is opened once, and no sooner than this: a widget that is still being built
  // would miss the kernel's answer.
  if (!kept) keepInApp(model);
  kept = true;
}

export default { render };
