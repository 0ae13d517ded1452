// The API key: asking for it, checking it, and forgetting it.

import { $, onSubmit } from "./dom.js";
import { send } from "./http.js";
import { Task } from "./task.js";

const STORED_AS = "phonotact-key";

const checking = new Task($("key-status"));
let pending = null;
/** After Cancel, requests that were waiting their turn do not ask again. The user's next does. */
let isDeclined = false;

export const currentKey = () => sessionStorage.getItem(STORED_AS);

/** Resolves when a valid key is given or the user cancels. Requests at one time share a dialog. */
export function askForKey(title) {
  if (isDeclined) return Promise.resolve();
  const before = currentKey();
  pending ??= new Promise((resolve) => {
    $("key-title").textContent = title;
    $("key-dialog").onclose = () => {
      pending = null;
      isDeclined = currentKey() === before;
      checking.cancel();
      $("key-form").reset();
      resolve();
    };
    $("key-dialog").showModal();
  });
  return pending;
}

async function tryKey(signal) {
  const key = $("key").value.trim();
  try {
    await send("GET", "v1/model", { key, signal });
  } catch (error) {
    if (error.status !== 401) throw error;
    $("key").select();
    const odd = key.match(/[^ -~]/u);
    const hint = odd ? ` It holds “${odd}”, which a word processor may have put in.` : "";
    throw new Error(`This key is not valid.${hint}`);
  }
  sessionStorage.setItem(STORED_AS, key);
  $("forget-key").hidden = false;
  $("key-dialog").close();
}

onSubmit($("key-form"), () => checking.run("Checking…", tryKey));
for (const type of ["click", "keydown", "change", "hashchange"]) {
  addEventListener(type, () => (isDeclined = false), { capture: true });
}
$("cancel-key").onclick = () => $("key-dialog").close();
$("forget-key").hidden = !currentKey();
$("forget-key").onclick = () => {
  sessionStorage.removeItem(STORED_AS);
  location.reload(); // what the key gave access to goes with it
};
