// What blocks do in a browser, in the page and in reports: grids sort, and code is copied.
function sortGrid(heading) {
  const column = heading.cellIndex, body = heading.closest("table").tBodies[0];
  const numeric = heading.classList.contains("ix-amount");
  const descending = heading.ariaSort ? heading.ariaSort === "ascending" : numeric;
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.ariaSort = descending ? "descending" : "ascending";
  const words = new Intl.Collator("en", { numeric: true });
  const order = numeric
    ? (a, b) => (a.dataset.value ?? -1) - (b.dataset.value ?? -1)
    : (a, b) => words.compare(a.textContent, b.textContent);
  const sign = descending ? -1 : 1;
  body.append(...[...body.rows].sort((a, b) => sign * order(a.cells[column], b.cells[column])));
}

async function copyCode(button) {
  const code = button.closest(".ix-code").querySelector("pre");
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    // There is no clipboard on a page that came over plain HTTP.
    getSelection().selectAllChildren(code);
    button.textContent = "Press Ctrl+C";
  }
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

function enliven(root) {
  root.classList.add("ix-live");
  root.addEventListener("click", ({ target }) => {
    if (target.closest(".ix-grid th")) sortGrid(target.closest("th"));
    if (target.matches(".ix-copy")) copyCode(target);
  });
}

// In a narrow figure the legend takes more lines, and the figure says how many at each width.
function layoutAt({ layout, narrow, usualWidth, leastWidth }, room) {
  const width = Math.max(room, leastWidth);
  const [, changes] = width >= usualWidth ? [] : (narrow.findLast(([least]) => least <= width) ?? narrow[0]);
  return { ...layout, ...changes, width };
}
