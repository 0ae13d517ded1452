// A place to choose or drop files, which always names the files that are in use.

import { box, button, element, fill } from "./dom.js";
import { counted } from "./text.js";

const MAX_NAMED = 6;

export class Picker {
  files = [];
  #onchange;
  #list = element("ul.chips", { ariaLabel: "Chosen files" });

  /**
   * New files take the place of the earlier ones, unless they come by "Add a file".
   * `onchange(isFresh)` is told whether none of the earlier ones is left.
   */
  constructor(container, { label, hint, onchange }) {
    this.#onchange = onchange;
    const input = fileInput((files) => this.set(files));
    const zone = box("label.drop", box("strong", label), box("small", hint), input);
    zone.ondragover =
      zone.ondragleave =
      zone.ondrop =
        (event) => {
          event.preventDefault();
          zone.classList.toggle("over", event.type === "dragover");
          const dropped = event.type === "drop" ? [...event.dataTransfer.files] : [];
          if (dropped.length) this.set(dropped);
        };
    fill(container, zone, this.#list);
  }

  set(files) {
    const isFresh = !files.some((file) => this.files.includes(file));
    this.show(files);
    this.#onchange(isFresh);
  }

  /** As `set`, but nobody is told. */
  show(files, nNamed = MAX_NAMED) {
    this.files = files;
    const input = fileInput((more) => this.set([...files, ...more]));
    const nOthers = files.length - nNamed;
    const nameAll = () => this.show(files, Infinity);
    fill(
      this.#list,
      files.slice(0, nNamed).map((file) => this.#chip(file)),
      nOthers > 0 &&
        box("li.add", button(counted(nOthers, "more file"), nameAll, { className: "link" })),
      files.length && box("li.add", box("label", "Add a file", input)),
    );
  }

  #chip(file) {
    const remove = () => this.set(this.files.filter((other) => other !== file));
    return box("li", file.name, button("×", remove, { ariaLabel: `Remove ${file.name}` }));
  }
}

function fileInput(take) {
  const input = element("input.unseen", { type: "file", multiple: true });
  input.onchange = () => {
    const files = [...input.files];
    input.value = ""; // so that the same file can be chosen again
    if (files.length) take(files);
  };
  return input;
}

// A file that is dropped beside a picker would replace the page.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => {
    if (event.dataTransfer.types.includes("Files")) event.preventDefault();
  });
}
