// The form that adds recordings to a collection, or a table's metadata to those that it has.

import { checkName } from "../common/actions.js";
import { go } from "../common/address.js";
import { $, fill } from "../common/dom.js";
import { FileForm } from "../common/file-form.js";
import { isSpeech } from "../common/files.js";
import { Pairs, valuesByKey } from "../common/pairs.js";
import { recordingsOf } from "./batch.js";
import { announceChange } from "./changes.js";
import { Upload } from "./job.js";
import { dateKeyOf } from "./search.js";
import { isUnreadTable, Table } from "./table.js";

const ANNOUNCE_MS = 10_000; // how often a long batch renews the results

const metadataRows = new Pairs($("upload-metadata"), "Add metadata, such as a queue or an agent");
const form = new FileForm("upload", {
  label: "Choose or drop recordings",
  hint: "Audio, transcripts or both. A CSV file with a column “file” gives each its own metadata.",
  doing: "Reading the files…",
  read: () => ({
    collection: namedCollection()?.name ?? $("upload-collection").value.trim(),
    date: $("upload-date").value,
    pairs: metadataRows.pairs,
    keepAudio: $("keep-audio").checked,
  }),
  work: store,
});

const uploads = [];
let announced = { nStored: 0, timeMs: 0 };
let [collections, selected, wantsAudio] = [[], "", true];

export function showUpload(isShown) {
  $("upload").hidden = !isShown;
  $("show-upload").ariaExpanded = String(isShown);
}

/** Go to the form, with these files chosen. */
export function offerUpload(files) {
  form.picker.set(files);
  showUpload(true);
  go($("archive-link").hash);
  $("upload-collection").focus();
}

/** Whenever the user turns to another collection, the `current` one's name is filled in. */
export function suggestCollections(all, current = "") {
  const input = $("upload-collection");
  const isBeingTyped = input === document.activeElement && input.value;
  if (current !== selected && !isBeingTyped) input.value = current;
  [collections, selected] = [all, current];
  fill(
    $("collection-names"),
    all.map(({ name }) => new Option(name, name)),
  );
  onNameChange();
}

function namedCollection() {
  const find = (typed) => collections.find(({ name }) => name === typed);
  return find($("upload-collection").value) ?? find($("upload-collection").value.trim());
}

/** A collection's own setting decides whether audio is kept, so the box then shows that. */
function onNameChange() {
  checkName($("upload-collection"));
  const setting = namedCollection()?.keep_audio ?? null;
  Object.assign($("keep-audio"), { checked: setting ?? wantsAudio, disabled: setting !== null });
}

/** A file that cannot be read holds up no other, unless it is the table that they all need. */
async function store(parts, fields, signal) {
  const table = parts.find(isUnreadTable);
  if (table?.error) {
    const cause = `${table.file.name}: ${table.error.message}`;
    throw new Error(`${cause} Nothing was stored. Correct the table, or remove it.`);
  }
  if (table) return form.questions.ask(table);
  const wanting = parts.filter(({ needs }) => needs);
  const ready = parts.filter((part) => !wanting.some(({ stem }) => stem === part.stem));
  const recordings = recordingsOf(ready);
  if (recordings.length) await begin(recordings, fields, signal);
  else if (!wanting.length) return applyTable(parts, fields.collection, signal);
  // Tables stay for the files that are waiting for an answer.
  form.finish(wanting.length ? ready.filter((part) => isSpeech(part) || part.error) : parts);
  return wanting.length && form.questions.ask(wanting[0]);
}

async function applyTable(parts, collection, signal) {
  const table = new Table(parts);
  if (!table.rows.size) throw new Error("These are only tables. Add the files that they go with.");
  const outcome = await table.applyTo(collection, signal).finally(() => announceChange(collection));
  form.finish(parts);
  return outcome;
}

async function begin(recordings, { collection, date, pairs, keepAudio }, signal) {
  const dated = date ? [[await dateKeyOf(collection, signal), date]] : [];
  const groups = [...valuesByKey([...dated, ...pairs])]; // a key that is given twice gets a list
  const shared = Object.fromEntries(
    groups.map(([key, all]) => [key, all.length > 1 ? all : all[0]]),
  );
  for (const recording of recordings) {
    const whole = { ...recording, keepAudio, metadata: { ...shared, ...recording.metadata } };
    const upload = new Upload(whole, collection, () => report(collection));
    uploads.push(upload);
    $("uploads").append(upload.node);
  }
  announced.timeMs = performance.now();
  for (const upload of uploads.slice(-recordings.length)) upload.start();
}

const countOf = (state) => uploads.filter((upload) => upload.state === state).length;

function report(collection) {
  const [nStored, nStopped] = [countOf("stored"), countOf("stopped")];
  const nNoted = uploads.filter(({ hasNotes }) => hasNotes).length;
  const remarks = [nStopped && `${nStopped} not stored`, nNoted && `${nNoted} with a note`];
  const pointer = nStopped || nNoted ? ` ${remarks.filter(Boolean).join(", ")}: see below.` : "";
  $("upload-summary").textContent = `Stored ${nStored} of ${uploads.length}.${pointer}`;
  const hasEnded = nStored + nStopped === uploads.length;
  const isDue = hasEnded || performance.now() - announced.timeMs > ANNOUNCE_MS;
  if (nStored > announced.nStored && isDue) {
    announced = { nStored, timeMs: performance.now() };
    announceChange(collection);
  }
}

$("upload-collection").oninput = onNameChange;
$("keep-audio").onchange = () => (wantsAudio = $("keep-audio").checked);
$("show-upload").onclick = () => showUpload($("upload").hidden);
addEventListener("beforeunload", (event) => {
  if (countOf("sending")) event.preventDefault();
});
