// Making elements. A string only ever becomes a text node, so users' text stays text.

export const $ = (id) => document.getElementById(id);

/** Replace the children of `node`. Lists are flattened, and what is falsy is left out. */
export function fill(node, ...children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) if (child) fragment.append(child);
  node.replaceChildren(fragment);
  return node;
}

/** `selector` is a tag with its classes, such as "p.quiet". `style` holds CSS properties. */
export function element(selector, { style = {}, ...properties } = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = Object.assign(document.createElement(tag), properties);
  node.classList.add(...classes);
  for (const [name, value] of Object.entries(style)) node.style.setProperty(name, value);
  return fill(node, children);
}

/** An element that has children but no properties. */
export const box = (selector, ...children) => element(selector, {}, children);

export const button = (label, onclick, properties = {}) =>
  element("button", { type: "button", onclick, ...properties }, label);

/** A list of `choices`, each [value, text]. */
export function select(choices, properties = {}) {
  const { value, ...others } = properties;
  return setChoices(element("select", others), choices, value);
}

/** Give a list its `choices`. The one to choose is added if they lack it. */
export function setChoices(list, choices, chosen) {
  const isListed = !chosen || choices.some(([value]) => value === chosen);
  const all = isListed ? choices : [...choices, [chosen, chosen]];
  return fill(
    list,
    all.map(([value, text]) => new Option(text, value, false, value === chosen)),
  );
}

export function onSubmit(form, action) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    action();
  });
}

/** In a field of several lines, Enter submits the form as it does in any other. */
export function submitOnEnter(textarea) {
  textarea.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    textarea.form.requestSubmit();
  });
}

export const cssPercent = (fraction) => `${100 * fraction}%`;

/** Offer a blob to the user as a file. */
export function saveAs(blob, name) {
  const link = element("a", { href: URL.createObjectURL(blob), download: name });
  link.click();
  URL.revokeObjectURL(link.href);
}

/** Links that choose among `choices`, each [value, text]. */
export function switchLinks(choices, chosen, addressOf) {
  const link = ([value, text]) =>
    element("a", { href: addressOf(value), ariaCurrent: value === chosen ? "true" : null }, text);
  return box("div.switch", choices.map(link));
}
