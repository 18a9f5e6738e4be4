// In pieces, since Jupyter drops the connection on a message of over 10 MB.
const PIECE = 4 << 20;

function render({ model, el }) {
  const input = Object.assign(document.createElement("input"), { type: "file", hidden: true });
  addButton(el, model.get("label"), "", () => input.click(), "ix-upload");
  el.append(input);
  input.onchange = async () => {
    const [file] = input.files;
    if (!file) return;
    const { name, size } = file;
    const data = size > model.get("limit") ? new ArrayBuffer(0) : await file.arrayBuffer();
    input.value = "";
    for (let start = 0; start < (data.byteLength || 1); start += PIECE) {
      model.send({ name, size, start }, undefined, [data.slice(start, start + PIECE)]);
    }
  };
}

export default { render };
