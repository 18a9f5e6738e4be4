function save(name, href) {
  Object.assign(document.createElement("a"), { href, download: name }).click();
}

function addButton(parent, label, title, onclick) {
  const className = "jupyter-widgets jupyter-button ix-download";
  const button = Object.assign(document.createElement("button"), { className, title, onclick });
  button.textContent = label;
  return parent.appendChild(button);
}
