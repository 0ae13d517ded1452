// Correcting a recording's language, by adding one of its channels as a reference.

import { oneAtATime } from "../common/actions.js";
import { box, onSubmit, select } from "../common/dom.js";
import { allLanguageChoices, languageName } from "../common/languages.js";
import { addReferences, announce } from "../references/changes.js";
import { audible } from "./analysis.js";

/** A form for each lane that holds speech, or null. */
export function correctionCard(parts, lanes, onCorrected) {
  const spoken = lanes.filter(({ answer }) => answer?.speech > 0);
  if (!spoken.length) return null;
  return box(
    "div.card.stack",
    box("h2", "Is the language wrong?"),
    box(
      "p.quiet",
      "If it is all in one language, say which. It is then stored as a reference, and the service learns from it.",
    ),
    spoken.map(({ answer }) => form(audible(parts), answer, onCorrected)),
  );
}

function form(parts, { channel, scores }, onCorrected) {
  const choices = allLanguageChoices(scores.map(({ language }) => language));
  const list = select([["", "Choose a language…"], ...choices], { required: true });
  const label = channel ? `Channel ${channel} is in` : "It is in";
  const node = box("form.row", box("label", label, list), box("button", "Add as a reference"));

  async function add() {
    const language = list.value;
    const added = await addReferences([parts], { language, channel });
    const message = `Added ${parts[0].file.name} to the references as ${languageName(language)}.`;
    announce(message, added, onCorrected);
    onCorrected();
  }

  onSubmit(node, oneAtATime(add));
  return node;
}
