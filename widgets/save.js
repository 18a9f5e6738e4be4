function save(name, href) {
  Object.assign(document.createElement("a"), { href, download: name }).click();
}

function addButton(parent, label, title, onclick, style = "") {
  const className = `jupyter-widgets jupyter-button ${style}`;
  const button = Object.assign(document.createElement("button"), { className, title, onclick });
  button.textContent = label;
  return parent.appendChild(button);
}
