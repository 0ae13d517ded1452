// Work that changes what is stored: asking first, and doing it once.

import { box, button, element } from "./dom.js";
import { warn } from "./notices.js";

/** A handler that ignores calls while its `work` is under way, and reports a failure. */
export function oneAtATime(work) {
  let [isBusy, failure] = [false, null];
  return async (event) => {
    if (isBusy) return;
    const control = event?.currentTarget;
    isBusy = true;
    failure?.remove();
    control?.classList.add("working");
    try {
      await work();
    } catch (error) {
      failure = warn(error.message);
    } finally {
      isBusy = false;
      control?.classList.remove("working");
    }
  };
}

export const actionButton = (label, work, properties) =>
  button(label, oneAtATime(work), properties);

/** Whether the user chooses `action` in a dialog that shows `content`. */
export function confirmed(title, content, action, { className = "danger" } = {}) {
  const buttons = [
    element("button", { value: "yes", className }, action),
    element("button", { formNoValidate: true, autofocus: className === "danger" }, "Cancel"),
  ];
  const parts = [box("h2", title), content, box("div.row", buttons)];
  const form = element("form.stack", { method: "dialog" }, parts);
  const dialog = element("dialog", { ariaLabel: title }, form);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
  });
}

/** The name that the user gives in a dialog, or null. It is fit to stand in an address. */
export async function askForName(title, action, remark) {
  const input = element("input", { required: true, maxLength: 200, autocomplete: "off" });
  input.oninput = () => checkName(input);
  const content = [box("label", "Name", input), remark && box("small", remark)];
  const isGiven = await confirmed(title, content, action, { className: "primary" });
  return isGiven ? input.value.trim() : null;
}

/** Mark an input as invalid unless it can name a collection or a rule. */
export function checkName(input) {
  const name = input.value.trim();
  if (name.includes("/")) input.setCustomValidity("A name cannot hold a slash.");
  else input.setCustomValidity(/[^.]/.test(name) ? "" : "A name needs more than spaces or dots.");
}
