// Adding and relabelling references, and taking either back.

import { notify } from "../common/actions.js";
import { call, route } from "../common/api.js";
import { fieldsOf, within } from "../common/files.js";

const MAX_NAME_IN_ID = 80;

/** All or none. A clip is a list of Parts. `label` has `language`, and any `channel` or `speaker`. */
export function addReferences(clips, label) {
  const items = clips.map((parts, k) => {
    const id_prefix = `${parts[0].stem.slice(0, MAX_NAME_IN_ID)} `.trimStart();
    return within(`items.${k}`, { ...fieldsOf(parts), ...label, id_prefix });
  });
  return call("POST", "references", { form: Object.assign({ enrol: true }, ...items) });
}

export const relabel = (id, language) =>
  call("PATCH", route`references/${id}`, { json: { language, enrol: true } });

export const remove = (id) => call("DELETE", route`references/${id}`);

/** The action that takes back a change, from the service's answer to it. */
export const undoing =
  ({ items, replaced }, then) =>
  async () => {
    for (const { id } of items) {
      await (Object.hasOwn(replaced, id) ? relabel(id, replaced[id]) : remove(id));
    }
    notify("Undone.");
    then();
  };

/** A sentence to add to the news of a change, if the service doubts it. */
export function flagWarning({ items }) {
  const nFlagged = items.filter(({ flag }) => flag).length;
  if (!nFlagged) return "";
  const which =
    items.length === 1 ? "It is" : `${nFlagged} of them ${nFlagged === 1 ? "is" : "are"}`;
  return ` ${which} flagged as doubtful, and will not change what the service knows of the language.`;
}
