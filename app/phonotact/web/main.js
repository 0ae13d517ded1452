// What the controls do.

import { call, example, useKey } from "./api.js";
import * as views from "./views.js";

const $ = (id) => document.getElementById(id);
const AUDIO = /\.(wav|flac|mp3|ogg|opus|m4a|webm|sph)$/i;
const CALL_TERMS = "conference, password, nobody is available, estimate, anaconda";
const AUDIO_TERMS = "password, nobody is available, representantes, por favor, anaconda";
const EXAMPLES = {
  "call-audio": { files: { audio: "call.mp3" }, sound: "call.mp3", terms: AUDIO_TERMS },
  "call-lattices": {
    files: { words: "call.words.slf.gz", phones: "call.phones.slf.gz" },
    sound: "call.mp3",
    terms: CALL_TERMS,
  },
  spanish: { files: { audio: "spanish.mp3" }, sound: "spanish.mp3", terms: "" },
};

let files = {}; // by field: audio, words, phones
let latest = 0; // an answer to an earlier question is dropped
let recorder = null;
let stopAt = Infinity;
let search = null;

const listed = (input) => input.value.split(",").map((term) => term.trim()).filter(Boolean);
const only = (...fields) => Object.fromEntries(fields.filter((f) => files[f]).map((f) => [f, files[f]]));
const collectionPath = () => `collections/${encodeURIComponent($("collection").value)}`;

/** Show the work's progress, then its error, or its message unless later work has taken the line. */
async function reporting(status, doing, work) {
  Object.assign(status, { textContent: doing, className: "", work });
  try {
    const message = await work();
    if (status.work === work) status.textContent = message ?? "";
  } catch (error) {
    Object.assign(status, { textContent: error.message, className: "error" });
    if (error.status === 401 || error.status === 403) {
      $("key-form").hidden = false;
      $("key").focus();
    }
  }
}

function choose(chosen, sound) {
  files = chosen;
  URL.revokeObjectURL($("player").src);
  $("player").hidden = !sound;
  if (sound) $("player").src = URL.createObjectURL(sound);
  $("store").disabled = !files.audio && !files.words;
  return analyse();
}

function chooseFile(file) {
  if (!file) return;
  const isAudio = file.type.startsWith("audio/") || AUDIO.test(file.name);
  $("holds").value = isAudio ? "audio" : /phon|phn/i.test(file.name) ? "phones" : "words";
  $("holds-label").hidden = isAudio;
  choose({ [$("holds").value]: file }, isAudio && file);
}

function analyse() {
  const turn = ++latest;
  $("where").hidden = $("which").hidden = true;
  return reporting($("status"), "Working…", async () => {
    if (!Object.keys(files).length) return "Choose a file, record, or pick an example.";
    const results = await Promise.allSettled([showLanguage(turn), showTerms(turn)]);
    const failure = results.find((result) => result.status === "rejected");
    if (failure) throw failure.reason;
  });
}

async function showLanguage(turn) {
  const fields = only("audio", "phones");
  if (!Object.keys(fields).length) return;
  const ask = (expansion) => call("POST", "language", { ...fields, expansion });
  const [expanded, plain] = await Promise.all([ask($("expansion").value), ask("none")]);
  if (turn !== latest) return;
  const teach = (language) =>
    reporting($("status"), "Adding…", async () => {
      const item = Object.entries({ ...fields, language }).map(([name, value]) => [`items.0.${name}`, value]);
      const added = await call("POST", "references", { ...Object.fromEntries(item), enrol: true });
      await showLanguage(latest);
      return [`Added to the references as ${views.languageName(language)}.`, ...added.notes].join(" ");
    });
  const answers = expanded.parts
    ? expanded.parts.map((part, k) => views.languageAnswer(part, plain.parts[k]))
    : [views.languageAnswer(expanded, plain, teach)];
  $("languages").replaceChildren(...answers);
  $("which").hidden = false;
}

async function showTerms(turn) {
  if (!files.audio && !files.words) return;
  const terms = listed($("terms"));
  const result = terms.length
    ? await call("POST", "terms", { ...files, terms, min_score: 0 })
    : await call("POST", "out-of-language", files).then((r) => ({ ...r, hits: [], out_of_language: r.segments }));
  if (turn !== latest) return;
  const hits = views.worthShowing(result);
  const player = $("player");
  const duration = !player.hidden && Number.isFinite(player.duration) ? player.duration : 0;
  $("timelines").replaceChildren(...views.timelines(hits, result.out_of_language, duration, play));
  $("hits").replaceChildren(views.hitTable(hits, !player.hidden && play));
  $("term-notes").replaceChildren(...views.notes(result.notes));
  $("where").hidden = false;
}

function play(hit) {
  if ($("player").hidden) return;
  $("player").currentTime = Math.max(hit.start - 0.3, 0);
  stopAt = hit.end + 0.3;
  $("player").play();
}

async function record() {
  if (recorder) return recorder.stop();
  if (!navigator.mediaDevices) throw new Error("The browser allows recording only over HTTPS or on localhost.");
  const stream = await navigator.mediaDevices.getUserMedia({ audio: { channelCount: 1 } });
  recorder = new MediaRecorder(stream);
  recorder.ondataavailable = ({ data }) => {
    for (const track of stream.getTracks()) track.stop();
    recorder = null;
    $("record").textContent = "Record";
    chooseFile(new File([data], `recording-${Date.now()}`, { type: data.type }));
  };
  recorder.start();
  $("record").textContent = "Stop";
  return "Recording…";
}

function searchPage() {
  return reporting($("search-status"), "Searching…", async () => {
    const result = await call("POST", `${search.path}/search`, search.fields);
    search.hits.push(...result.hits);
    search.fields.cursor = result.next_cursor;
    $("results").replaceChildren(views.hitTable(search.hits));
    $("more").hidden = !result.next_cursor;
    return [`Hits: ${search.hits.length}.`, ...result.notes].join(" ");
  });
}

async function listCollections() {
  const { items } = await call("GET", "collections");
  $("collections").replaceChildren(...items.map(({ name }) => new Option(name)));
  $("collection").value ||= items[0]?.name ?? "";
}

const onSubmit = (id, action) => $(id).addEventListener("submit", (event) => (event.preventDefault(), action()));

onSubmit("ask", analyse);
onSubmit("key-form", () => {
  useKey($("key").value.trim());
  $("key-form").hidden = true;
  reporting($("status"), "", listCollections);
});
onSubmit("search", () => {
  search = { path: collectionPath(), fields: { terms: listed($("search-terms")), limit: 20 }, hits: [] };
  searchPage();
});
$("more").onclick = searchPage;
$("store").onclick = () =>
  $("collection").reportValidity() &&
  reporting($("search-status"), "Storing…", async () => {
    const id = (files.audio ?? files.words).name;
    await call("PUT", `${collectionPath()}/recordings/${encodeURIComponent(id)}`, files);
    await listCollections();
    return `Stored as ${id}.`;
  });
$("file").onchange = () => chooseFile($("file").files[0]);
$("holds").onchange = () => choose({ [$("holds").value]: Object.values(files)[0] });
$("record").onclick = () => reporting($("status"), "", record);
$("player").ontimeupdate = () => {
  if ($("player").currentTime < stopAt) return;
  stopAt = Infinity;
  $("player").pause();
};
for (const button of document.querySelectorAll("[data-example]")) {
  button.onclick = async () => {
    const chosen = EXAMPLES[button.dataset.example];
    const loaded = Object.entries(chosen.files).map(async ([field, name]) => [field, await example(name)]);
    $("terms").value = chosen.terms;
    $("holds-label").hidden = true;
    choose(Object.fromEntries(await Promise.all(loaded)), await example(chosen.sound));
  };
}
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    event.preventDefault();
    $("drop").classList.toggle("over", type === "dragover");
    if (type === "drop") chooseFile(event.dataTransfer.files[0]);
  });
}
reporting($("status"), "", listCollections);
