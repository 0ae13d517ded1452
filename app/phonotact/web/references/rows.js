// One reference as a row, from which it can be corrected or removed.

import { actionButton, confirmed, notify } from "../common/actions.js";
import { box, select } from "../common/dom.js";
import { allLanguageChoices, languageName } from "../common/languages.js";
import { amount } from "../common/text.js";
import { flagWarning, relabel, remove, undoing } from "./changes.js";

const FLAGS = {
  outlier: "Flagged: unlike ordinary speech",
  likely_wrong_label: "Flagged: probably another language",
};
const DIGEST = / [0-9a-f]{24}$/;

/** `known` lists the service's languages. `onChanged` is called after any change. */
export function referenceRow(reference, known, onChanged) {
  const { id, language, speech, speaker, bundled, flag } = reference;
  const name = id.replace(DIGEST, "");

  async function correct() {
    const list = select(allLanguageChoices(known), { value: language });
    const control = box("label", "It is in", list);
    if (!(await confirmed(`Correct ${name}`, control, "Save", { className: "primary" }))) return;
    const changed = await relabel(id, list.value);
    const message = `${name} is now a reference for ${languageName(list.value)}.`;
    notify(message + flagWarning(changed), { undo: undoing(changed, onChanged) });
    onChanged();
  }

  async function discard() {
    const text = box("p", "The service stops learning from it. This cannot be undone.");
    if (!(await confirmed(`Remove ${name}?`, text, "Remove"))) return;
    await remove(id);
    notify(`Removed ${name}.`);
    onChanged();
  }

  const facts = [
    languageName(language),
    `${amount(speech)} of speech`,
    bundled ? "Came with the model" : speaker && `Speaker ${speaker}`,
  ];
  return box(
    "li.row.ends",
    box("div.grow", box("strong", name), box("small", facts.filter(Boolean).join(" · "))),
    flag && box("span.badge.warning", FLAGS[flag]),
    box(
      "div.row",
      actionButton("Correct", correct, { ariaLabel: `Correct ${name}` }),
      actionButton("Remove", discard, { ariaLabel: `Remove ${name}`, className: "danger" }),
    ),
  );
}
