// The view "One recording": from files, the microphone or an example to their analysis.

import { offerUpload } from "../archive/upload.js";
import { Player } from "../call/player.js";
import { loadSound, soundOf } from "../call/sound.js";
import { call } from "../common/api.js";
import { $, button, fill, onSubmit, submitOnEnter } from "../common/dom.js";
import { checkReadable, isSpeech, readFiles } from "../common/files.js";
import { allLanguageChoices, codesIn } from "../common/languages.js";
import { Picker } from "../common/picker.js";
import { Questions } from "../common/questions.js";
import { Task } from "../common/task.js";
import { distinct, listed } from "../common/text.js";
import { askLanguages, askTerms } from "./analysis.js";
import { EXAMPLES, loadExample } from "./examples.js";
import { recordWith } from "./microphone.js";
import { showAnalysis } from "./result.js";

const task = new Task($("analysis-status"));
const questions = new Questions($("recording-options"));
const player = new Player();
const picker = new Picker($("recording-picker"), {
  label: "Choose or drop files",
  hint: "Audio, a transcript or a lattice. A transcript may come with its audio.",
  onchange: (isFresh) => (isFresh ? begin() : amend()),
});
const discardRecording = recordWith($("record"), (file) => picker.set([file]));

let model = null;
const example = { terms: "", candidates: "" };
let exampleSound = null;
/** Whether the user has turned to a field since the analysis began. */
let isTyping = false;

export function showRecording() {
  if (!model && !picker.files.length) task.run("", loadModel);
}

async function loadModel(signal) {
  model ??= await call("GET", "model", { signal });
}

/** Start on new files. What an example fills in never replaces what the user typed. */
function begin({ terms = "", candidates = "", sound = null } = {}) {
  for (const [id, text] of Object.entries({ terms, candidates })) {
    if ([example[id], ""].includes($(id).value.trim())) $(id).value = example[id] = text;
  }
  exampleSound = sound;
  discardRecording();
  questions.clear();
  amend();
}

/** A file was added or removed. The terms and the answers to questions stay. */
function amend() {
  player.load(null);
  analyse();
}

function analyse() {
  isTyping = false;
  clear();
  task.run("Analysing…", async (signal) => {
    if (!picker.files.length) return "Choose a file, record, or try an example.";
    await loadModel(signal);
    const all = await readFiles(picker.files, questions, signal);
    checkReadable(all);
    const wanting = all.find((part) => part.needs);
    if (wanting) return questions.ask(wanting);
    const parts = oneRecording(all);
    const analysis = await analysisOf(parts, signal);
    showAnalysis($("analysis"), analysis, player, analyse);
    $("to-archive").hidden = false;
    if (!isTyping) $("analysis").scrollIntoView({ block: "nearest" });
  });
}

function clear() {
  $("welcome").hidden = picker.files.length > 0;
  $("to-archive").hidden = true;
  fill($("analysis"));
}

/** The parts that hold speech, if they can be of one recording. */
function oneRecording(all) {
  const parts = all.filter(isSpeech);
  if (!parts.length) throw new Error("This is only a table. Add the file that it goes with.");
  if (distinct(parts.map(({ kind }) => kind)).length < parts.length) {
    throw new Error("These are several recordings. Choose one, or add them all to the archive.");
  }
  return parts;
}

async function analysisOf(parts, signal) {
  const audio = parts.find(({ kind }) => kind === "audio")?.file;
  const words = parts.find(({ kind }) => kind === "words");
  const stated = words ? statedOf(words, Boolean(audio)) : {};
  const terms = listed($("terms").value);
  const candidates = codesIn($("candidates").value, model.enrolled);
  const [languages, found, soundFault] = await Promise.all([
    askLanguages(parts, candidates, signal),
    askTerms(parts, terms, { ...stated, ...(audio && { candidates }) }, signal),
    loadPlayer(audio, signal),
  ]);
  signal.throwIfAborted();
  const wordsLanguage = words?.language || stated.language || model.terms.language;
  const given = { hasAudio: Boolean(audio), hasWords: Boolean(words) };
  return { parts, terms, languages, found, soundFault, wordsLanguage, ...given };
}

/** Offer to say what a transcript does not say of itself. Gives the answers so far, as fields. */
function statedOf(words, hasAudio) {
  if (hasAudio && !words.language && !words.recognizer) {
    const choices = [["", "Not known"], ...allLanguageChoices(model.languages)];
    questions.offer("language", "Language of the transcript", choices);
  }
  if (!hasAudio && !words.recognizer) {
    const names = distinct(model.all_terms.map(({ recognizers }) => recognizers[0]));
    const choices = [["", "Another, or not known"], ...names.map((name) => [name, name])];
    questions.offer("recognizer", "Recognizer that wrote it", choices);
  }
  return {
    language: questions.answer("language"),
    "words.recognizer": questions.answer("recognizer"),
  };
}

/** Gives why there is nothing to hear, if that fails. The analysis is of use all the same. */
async function loadPlayer(audio, signal) {
  if (player.sound) return;
  try {
    if (audio) player.load(await loadSound(audio, signal));
    else if (exampleSound) player.load(await soundOf(exampleSound, signal));
  } catch (error) {
    return `The audio cannot be played. ${error.message}`;
  }
}

function tryExample(chosen) {
  picker.show([]);
  clear();
  task.run("Fetching the example…", async (signal) => {
    const { files, sound } = await loadExample(chosen, signal);
    picker.show(files);
    begin({ ...chosen, sound });
  });
}

const exampleButton = (each) => button(each.label, () => tryExample(each), { className: "link" });

fill($("examples"), EXAMPLES.map(exampleButton));
onSubmit($("analysis-form"), analyse);
submitOnEnter($("terms"));
$("recording-options").onchange = analyse;
for (const type of ["focusin", "keydown"]) {
  const onField = ({ target }) => (isTyping = target.matches("textarea, input:not([type=file])"));
  $("analysis-form").addEventListener(type, onField, { capture: true });
}
$("to-archive").onclick = () => offerUpload(picker.files);
addEventListener("hashchange", discardRecording); // its button would be out of sight
