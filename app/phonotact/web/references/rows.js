// One reference as a row, from which it can be confirmed, corrected or removed.

import { actionButton, confirmed } from "../common/actions.js";
import { box, select } from "../common/dom.js";
import { allLanguageChoices, languageName } from "../common/languages.js";
import { notify } from "../common/notices.js";
import { amount, dotted } from "../common/text.js";
import { announce, relabel, remove } from "./changes.js";

const DIGEST = / [0-9a-f]{24}$/;

/** `known` lists the service's languages. `onChanged` is called after any change. */
export function referenceRow(reference, known, onChanged) {
  const { id, language, speech, speaker, bundled, flag, seems } = reference;
  const name = id.replace(DIGEST, "");

  async function correct() {
    const list = select(allLanguageChoices(known), { value: seems ?? language });
    const control = box("label", "It is in", list);
    if (!(await confirmed(`Correct ${name}`, control, "Save", { className: "primary" }))) return;
    const changed = await relabel(id, list.value);
    const message = `${name} is now a reference for ${languageName(list.value)}.`;
    announce(message, changed, onChanged);
    onChanged();
  }

  async function confirm() {
    const changed = await relabel(id, language, { confirmed: true });
    announce(`${name} now counts as ${languageName(language)}.`, changed, onChanged);
    onChanged();
  }

  async function discard() {
    const text = box("p", "The service stops learning from it. This cannot be undone.");
    if (!(await confirmed(`Remove ${name}?`, text, "Remove"))) return;
    await remove(id);
    notify(`Removed ${name}.`);
    onChanged();
  }

  const facts = dotted(
    languageName(language),
    `${amount(speech)} of speech`,
    bundled ? "Came with the model" : speaker && `Speaker ${speaker}`,
    reference.confirmed && "Confirmed",
  );
  const doubt = seems ? `seems to be ${languageName(seems)}` : "unlike ordinary speech";
  return box(
    "li.row.ends",
    box("div.grow", box("strong", name), box("small", facts)),
    flag && box("span.badge.warning", `Flagged: ${doubt}`),
    box(
      "div.row",
      seems &&
        actionButton("Confirm", confirm, {
          ariaLabel: `Confirm ${name} as ${languageName(language)}`,
        }),
      actionButton("Correct", correct, { ariaLabel: `Correct ${name}` }),
      actionButton("Remove", discard, { ariaLabel: `Remove ${name}`, className: "danger" }),
    ),
  );
}
