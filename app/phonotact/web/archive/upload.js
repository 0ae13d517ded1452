// The form that adds recordings to a collection. Its panel fires "stored" when a batch has ended.

import { oneAtATime } from "../common/actions.js";
import { go } from "../common/address.js";
import { $, fill, onSubmit } from "../common/dom.js";
import { readFiles } from "../common/files.js";
import { Pairs, valuesByKey } from "../common/pairs.js";
import { Picker } from "../common/picker.js";
import { Questions } from "../common/questions.js";
import { Task } from "../common/task.js";
import { recordingsOf } from "./batch.js";
import { fetchFacets } from "./form.js";
import { Upload } from "./job.js";

const DEFAULT_DATE_KEY = "date";

const task = new Task($("upload-status"));
const questions = new Questions($("upload-options"));
const metadataRows = new Pairs($("upload-metadata"), "Add metadata, such as a queue or an agent");
const picker = new Picker($("upload-picker"), {
  label: "Choose or drop recordings",
  hint: "Audio, transcripts or both. A CSV file with a column “file” gives each its own metadata.",
  onchange: () => {
    task.cancel();
    questions.clear();
  },
});

const uploads = [];
let nAnnounced = 0;
let collectionNames = [];

export function showUpload(isShown) {
  $("upload").hidden = !isShown;
  $("show-upload").ariaExpanded = String(isShown);
}

/** Go to the form, with these files chosen. */
export function offerUpload(files) {
  picker.set(files);
  showUpload(true);
  go("#archive");
  $("upload-collection").focus();
}

/** The `current` collection is filled in, unless the user has typed another. */
export function suggestCollections(names, current = "") {
  collectionNames = names;
  fill(
    $("collection-names"),
    names.map((name) => new Option(name, name)),
  );
  $("upload-collection").defaultValue = current;
}

async function store(signal) {
  if (!picker.files.length) return "Choose some files first.";
  const typed = $("upload-collection").value;
  const collection = collectionNames.includes(typed) ? typed : typed.trim();
  const parts = await readFiles(picker.files, questions, signal);
  const wanting = parts.find(({ needs }) => needs);
  if (wanting) return questions.ask(wanting);
  const recordings = recordingsOf(parts);
  if (!recordings.length)
    throw new Error("These are only tables. Add the files that they go with.");

  const shared = await sharedMetadata(collection, signal);
  const keepAudio = $("keep-audio").checked;
  for (const recording of recordings) {
    const whole = { ...recording, keepAudio, metadata: { ...shared, ...recording.metadata } };
    const upload = new Upload(whole, collection, () => report(collection));
    uploads.push(upload);
    $("uploads").append(upload.node);
  }
  for (const upload of uploads.slice(-recordings.length)) upload.start();
  picker.set([]);
}

/** What the form gives to every recording. A key that is given twice gets a list. */
async function sharedMetadata(collection, signal) {
  const date = $("upload-date").value;
  const dated = date ? [[await dateKeyOf(collection, signal), date]] : [];
  const groups = valuesByKey([...dated, ...metadataRows.pairs]);
  return Object.fromEntries([...groups].map(([key, all]) => [key, all.length > 1 ? all : all[0]]));
}

/** The key that the collection's dates are under already, so that one filter takes them all. */
async function dateKeyOf(collection, signal) {
  const facets = collectionNames.includes(collection)
    ? await fetchFacets(collection, signal)
    : null;
  return facets?.dates[0] ?? DEFAULT_DATE_KEY;
}

const countOf = (state) => uploads.filter((upload) => upload.state === state).length;

function report(collection) {
  const [nStored, nStopped] = [countOf("stored"), countOf("stopped")];
  const stopped = nStopped ? ` ${nStopped} not stored: see below.` : "";
  $("upload-summary").textContent = `Stored ${nStored} of ${uploads.length}.${stopped}`;
  if (nStored > nAnnounced && nStored + nStopped === uploads.length) {
    nAnnounced = nStored;
    $("upload").dispatchEvent(new CustomEvent("stored", { detail: collection }));
  }
}

onSubmit(
  $("upload-form"),
  oneAtATime(() => task.run("Reading the files…", store)),
);
$("show-upload").onclick = () => showUpload($("upload").hidden);
addEventListener("beforeunload", (event) => {
  if (countOf("sending")) event.preventDefault();
});
