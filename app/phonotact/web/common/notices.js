// Messages at the foot of the window.

import { $, box, button, fill } from "./dom.js";

const NOTICE_MS = 8000;
const MAX_ERRORS = 3;

/** Say how some work went, in place of the last such news. An offer to `undo` it stays. */
export function notify(message, { undo } = {}) {
  $("notice").querySelector(".news")?.remove();
  const notice = add("div.news", message, undo && undoButton(undo));
  if (!undo) setTimeout(() => notice.remove(), NOTICE_MS);
}

/** Say what went wrong, until the user dismisses it. Gives the notice. */
export function warn(message) {
  const earlier = [...$("notice").querySelectorAll(":scope > .error")];
  for (const notice of earlier.slice(0, 1 - MAX_ERRORS)) notice.remove();
  return add("div.error", message);
}

function add(selector, message, action) {
  const dismiss = button("Dismiss", () => notice.remove());
  const notice = box(selector, box("p", message), box("div.row", action, dismiss));
  return $("notice").appendChild(notice);
}

/** If `undo` fails, the offer stands. */
function undoButton(undo) {
  const failure = box("small.error");
  const control = button("Undo", async () => {
    control.disabled = true;
    try {
      await undo();
      notify("Undone.");
    } catch (error) {
      control
        .closest(".news")
        .querySelector("p")
        .append(fill(failure, `Not undone. ${error.message}`));
      control.disabled = false;
    }
  });
  return control;
}
