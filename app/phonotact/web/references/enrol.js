// The form that adds clips of a language, which may be new to the service.

import { confirmed, notify, oneAtATime } from "../common/actions.js";
import { addressOf, go } from "../common/address.js";
import { $, box, fill, onSubmit } from "../common/dom.js";
import { checkReadable, isSpeech, readFiles } from "../common/files.js";
import { allLanguageChoices, languageName } from "../common/languages.js";
import { Picker } from "../common/picker.js";
import { Questions } from "../common/questions.js";
import { Task } from "../common/task.js";
import { counted } from "../common/text.js";
import { addReferences, flagWarning, undoing } from "./changes.js";

const task = new Task($("enrol-status"));
const questions = new Questions($("enrol-options"));
const picker = new Picker($("enrol-picker"), {
  label: "Choose or drop clips",
  hint: "A new language needs 20 s of speech. Twenty clips by several speakers are a good start.",
  onchange: () => questions.clear(),
});

let choices = allLanguageChoices();

/** Suggest the service's languages too, which may be the user's own. */
export function suggestLanguages(known) {
  choices = allLanguageChoices(known);
  fill(
    $("language-names"),
    choices.map(([, name]) => new Option(name)),
  );
}

async function enrol(signal) {
  if (!picker.files.length) return "Choose some clips first.";
  const parts = await readFiles(picker.files, questions, signal);
  checkReadable(parts);
  const wanting = parts.find((part) => part.needs);
  if (wanting) return questions.ask(wanting);
  const clips = clipsIn(parts);
  const language = await chosenLanguage();
  if (!language) return;

  const label = {
    language,
    speaker: $("enrol-speaker").value.trim(),
    channel: $("enrol-channel").value,
  };
  const added = await addReferences(
    clips.map((clip) => [clip]),
    label,
  ).catch((error) => {
    const clip = clips[error.field?.match(/^items\.(\d+)/)?.[1]];
    throw clip ? new Error(`${clip.file.name}: ${error.message} Nothing was added.`) : error;
  });
  picker.set([]);
  $("enrol-form").reset();
  const stored = added.items[0].language;
  const message = `Added ${counted(added.items.length, "reference")} in ${languageName(stored)}.`;
  notify(message + flagWarning(added), { undo: undoing(added, () => go(location.hash)) });
  if (!$("references-view").hidden) go(addressOf("references", { language: stored }));
}

function clipsIn(parts) {
  const clips = parts.filter(isSpeech);
  const unfit = clips.length
    ? clips.find(({ kind }) => kind !== "audio" && kind !== "phones")
    : parts[0];
  if (unfit) throw new Error(`${unfit.file.name} is not audio, or a phone recognizer's output.`);
  return clips;
}

/** The code of the language that was typed. An unknown name may be a slip, so the user is asked. */
async function chosenLanguage() {
  const typed = $("enrol-language").value.trim();
  const match = choices.find((pair) =>
    pair.some((text) => text.toLowerCase() === typed.toLowerCase()),
  );
  if (match) return match[0];
  const text = box("p", "No language of this name is known. Check its spelling.");
  const title = `Add a new language, “${typed}”?`;
  return (await confirmed(title, text, "Add the language", { className: "primary" }))
    ? typed
    : null;
}

onSubmit(
  $("enrol-form"),
  oneAtATime(() => task.run("Adding…", enrol)),
);
