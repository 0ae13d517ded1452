// Work that changes what is stored: asking first, doing it once, and saying how it went.

import { $, box, button, element, fill } from "./dom.js";

const NOTICE_MS = 8000;

let noticeTimer = null;

/** Say something at the foot of the window. An error, or an offer to `undo`, stays until closed. */
export function notify(message, { undo, isError = false } = {}) {
  const close = () => fill($("notice"));
  clearTimeout(noticeTimer);
  if (!undo && !isError) noticeTimer = setTimeout(close, NOTICE_MS);
  $("notice").className = isError ? "error" : "";
  fill(
    $("notice"),
    box("p", message),
    undo && actionButton("Undo", undo),
    button("Dismiss", close),
  );
}

/** A handler that ignores calls while its `work` is under way, and reports a failure. */
export function oneAtATime(work) {
  let isBusy = false;
  return async (event) => {
    if (isBusy) return;
    const control = event?.currentTarget;
    isBusy = true;
    control?.classList.add("working");
    try {
      await work();
    } catch (error) {
      notify(error.message, { isError: true });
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
