// Rows of a metadata key and its value, as many as the user wants.

import { box, button, element, fill } from "./dom.js";
import { distinct } from "./text.js";

export class Pairs {
  #rows = box("div.stack.tight");
  #id;
  #suggestions = box("div");
  #keys = [];

  constructor(container, label) {
    this.#id = container.id;
    const add = () => this.#add("", "").querySelector("input").focus();
    const adding = button(label, add, { className: "link" });
    fill(container, this.#rows, adding, this.#suggestions);
  }

  /** [key, value] of each row that has both. */
  get pairs() {
    const values = (row) => [...row.querySelectorAll("input")].map((input) => input.value.trim());
    return [...this.#rows.children].map(values).filter((pair) => pair.every(Boolean));
  }

  set pairs(pairs) {
    fill(this.#rows);
    for (const [key, value] of pairs) this.#add(key, value);
  }

  /** Offer the keys of a Map, and under each key its values. */
  suggest(valuesByKey) {
    const list = (name, values) =>
      element(
        "datalist",
        { id: `${this.#id}-${name}` },
        distinct(values.map(String)).map((value) => new Option(value)),
      );
    this.#keys = [...valuesByKey.keys()];
    const valueLists = this.#keys.map((key, k) => list(k, valuesByKey.get(key)));
    fill(this.#suggestions, list("keys", this.#keys), valueLists);
  }

  #add(key, value) {
    const keyInput = element("input", { value: key, ariaLabel: "Field", placeholder: "Field" });
    const valueInput = element("input", { value, ariaLabel: "Value", placeholder: "Value" });
    keyInput.setAttribute("list", `${this.#id}-keys`);
    valueInput.onfocus = () =>
      valueInput.setAttribute("list", `${this.#id}-${this.#keys.indexOf(keyInput.value)}`);
    const discard = () => {
      row.remove();
      this.#rows.dispatchEvent(new Event("change", { bubbles: true }));
    };
    const remove = button("×", discard, { ariaLabel: "Remove this field" });
    const row = box("div.pair", keyInput, valueInput, remove);
    return this.#rows.appendChild(row);
  }
}

/** A Map from each key of the [key, value] pairs to its values. */
export function valuesByKey(pairs) {
  const groups = Map.groupBy(pairs, ([key]) => key);
  return new Map([...groups].map(([key, group]) => [key, group.flatMap(([, value]) => value)]));
}
