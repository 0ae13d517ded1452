// Adding and relabelling references, and taking either back.

import { call, route } from "../common/api.js";
import { fieldsOf, within } from "../common/files.js";
import { languageName } from "../common/languages.js";
import { notify } from "../common/notices.js";
import { distinct } from "../common/text.js";

const MAX_NAME_IN_ID = 80;

/** All or none. A clip is a list of Parts. `label` has `language`, and any `channel` or `speaker`. */
export function addReferences(clips, label, { enrol = true } = {}) {
  const items = clips.map((parts, k) => {
    const id_prefix = `${parts[0].stem.slice(0, MAX_NAME_IN_ID)} `.trimStart();
    return within(`items.${k}`, { ...fieldsOf(parts), ...label, id_prefix });
  });
  return call("POST", "references", { form: Object.assign({ enrol }, ...items) });
}

export const relabel = (id, language, { confirmed = false } = {}) =>
  call("PATCH", route`references/${id}`, { json: { language, confirmed, enrol: true } });

export const remove = (id) => call("DELETE", route`references/${id}`);

/** Tell of a change, from the service's answer to it, and offer to take it back. */
export function announce(message, { items, previous }, onUndone) {
  async function undo() {
    await call("PATCH", "references", { json: { items: previous } });
    onUndone();
  }
  notify(distinct([message, formerLabels(items, previous), doubts(items)]).join(" "), { undo });
}

function formerLabels(items, previous) {
  const moved = previous.filter(({ language }) => language && language !== items[0].language);
  const names = distinct(moved.map(({ language }) => languageName(language))).join(", ");
  return moved.length && `${some(moved, items, "was", "were")} labelled ${names} before.`;
}

function doubts(items) {
  const flagged = items.filter(({ flag }) => flag);
  const names = distinct(flagged.map(({ seems }) => seems)).map(languageName);
  const why = names.length ? `more like ${names.join(" or ")}` : "unlike ordinary speech";
  const outcome = "and will not change what the service knows of the language";
  return flagged.length && `${some(flagged, items, "is", "are")} flagged as ${why}, ${outcome}.`;
}

/** "It is", or "2 of them are". */
function some(part, whole, singular, plural) {
  if (whole.length === 1) return `It ${singular}`;
  return `${part.length} of them ${part.length === 1 ? singular : plural}`;
}
