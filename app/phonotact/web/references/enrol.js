// The form that adds clips of a language, which may be new to the service.

import { confirmed } from "../common/actions.js";
import { addressOf, go } from "../common/address.js";
import { $, box, fill } from "../common/dom.js";
import { FileForm } from "../common/file-form.js";
import { checkReadable, isSpeech } from "../common/files.js";
import { allLanguageChoices, codeOf, languageName } from "../common/languages.js";
import { counted } from "../common/text.js";
import { addReferences, announce } from "./changes.js";

const form = new FileForm("enrol", {
  label: "Choose or drop clips",
  hint: "A new language needs 20 s of speech. Twenty clips by several speakers are a good start.",
  doing: "Adding…",
  read: () => ({
    language: $("enrol-language").value.trim(),
    speaker: $("enrol-speaker").value.trim(),
    channel: $("enrol-channel").value,
  }),
  work: enrol,
});

let known = [];

/** Suggest the service's languages too, which may be the user's own. */
export function suggestLanguages(languages) {
  known = languages;
  fill(
    $("language-names"),
    allLanguageChoices(known).map(([, name]) => new Option(name)),
  );
}

async function enrol(parts, label) {
  if (!parts.length) return;
  checkReadable(parts);
  const wanting = parts.find((part) => part.needs);
  if (wanting) return form.questions.ask(wanting);
  const clips = clipsIn(parts);
  const added = await add(clips, label).catch((error) => {
    const clip = clips[error.field?.match(/^items\.(\d+)/)?.[1]];
    throw clip ? new Error(`${clip.file.name}: ${error.message} Nothing was added.`) : error;
  });
  if (!added) return;
  form.finish(parts);
  if (!form.picker.files.length) $("enrol-form").reset();
  const { language } = added.items[0];
  const message = `Added ${counted(added.items.length, "reference")} in ${languageName(language)}.`;
  announce(message, added, () => go(location.hash));
  if (!$("references-view").hidden) go(addressOf("references", { language }));
}

function clipsIn(parts) {
  const clips = parts.filter(isSpeech);
  const unfit = clips.length
    ? clips.find(({ kind }) => kind !== "audio" && kind !== "phones")
    : parts[0];
  if (unfit) throw new Error(`${unfit.file.name} is not audio, or a phone recognizer's output.`);
  return clips;
}

/** A name that neither the browser nor the service knows may be a slip, so the user is asked. */
async function add(clips, label) {
  const code = codeOf(label.language, known);
  const send = (enrol) =>
    addReferences(
      clips.map((clip) => [clip]),
      { ...label, language: code ?? label.language },
      { enrol },
    );
  try {
    return await send(Boolean(code));
  } catch (error) {
    if (code || error.field !== "items.0.language") throw error;
  }
  const text = box("p", "The service has no language of this name. Check its spelling.");
  const title = `Add a new language, “${label.language}”?`;
  const isMeant = await confirmed(title, text, "Add the language", { className: "primary" });
  return isMeant ? send(true) : null;
}
