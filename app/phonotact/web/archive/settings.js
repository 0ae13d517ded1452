// The tab "Settings": what holds for all that is stored in a collection from now on.

import { channelOf } from "../call/lanes.js";
import { confirmed } from "../common/actions.js";
import { call, route } from "../common/api.js";
import { $, box, onSubmit } from "../common/dom.js";
import { codesIn, languageName } from "../common/languages.js";
import { plain } from "../common/notes.js";
import { Task } from "../common/task.js";
import { distinct } from "../common/text.js";
import { announceChange } from "./changes.js";

const CHANNELS = ["1", "2"];

const fields = $("settings-form").elements;
const task = new Task($("settings-status"));

/** The collection whose settings the form was filled with, and how it read then. */
let filled = null;

/** What the user has typed stays, for as long as the stored settings do. */
export function showSettings({ collection }) {
  if (filled?.collection.name !== collection.name) task.cancel();
  else if (isSame(settingsOf(filled.collection), settingsOf(collection))) return;
  const { candidates, keep_audio, keep_days, redact, channels } = collection;
  fields.candidates.value = (candidates ?? []).map(languageName).join(", ");
  fields.keep_audio.value = JSON.stringify(keep_audio);
  fields.keep_days.value = keep_days ?? "";
  fields.numbers.checked = redact.includes("numbers");
  fields.redacted_terms.value = distinct(redact.map(({ text }) => text)).join("\n");
  for (const number of CHANNELS) {
    const named = Object.entries(channels).find(([channel]) => channelOf({ channel }) === number);
    fields[`speaker_${number}`].value = named?.[1] ?? "";
  }
  filled = { collection, read: readForm(collection) };
}

const isSame = (a, b) => JSON.stringify(a) === JSON.stringify(b);

const settingsOf = (its) => [
  its.candidates,
  its.keep_audio,
  its.keep_days,
  its.redact,
  its.channels,
];

/** What the form cannot show of the `stored` settings is kept, such as a term's pronunciations. */
function readForm(stored) {
  const candidates = codesIn(fields.candidates.value, stored.candidates ?? []);
  const terms = distinct(fields.redacted_terms.value.split("\n").map((line) => line.trim()));
  const asStored = (text) => stored.redact.find((item) => item.text === text) ?? { text };
  const speakers = [
    ...CHANNELS.map((number) => [number, fields[`speaker_${number}`].value.trim()]),
    ...Object.entries(stored.channels).filter(
      ([channel]) => !CHANNELS.includes(channelOf({ channel })),
    ),
  ];
  return {
    candidates: candidates.length ? candidates : null,
    keep_audio: JSON.parse(fields.keep_audio.value),
    keep_days: fields.keep_days.value ? Number(fields.keep_days.value) : null,
    redact: [...(fields.numbers.checked ? ["numbers"] : []), ...terms.map(asStored)],
    channels: Object.fromEntries(speakers.filter(([, name]) => name)),
  };
}

/** Only what was changed here is sent, so that another user's change of the rest stands. */
async function save() {
  const { collection, read } = filled;
  const typed = Object.entries(readForm(collection));
  const changes = Object.fromEntries(typed.filter(([name, value]) => !isSame(value, read[name])));
  const put = (confirm) =>
    call("PUT", route`collections/${collection.name}`, { json: { ...changes, confirm } });
  const saved = await put(false).catch(async (error) => {
    if (error.status !== 409) throw error;
    const text = box("p", error.message.replace(", so nothing was changed", ""));
    return (await confirmed("Delete the older recordings?", text, "Delete them")) && put(true);
  });
  if (!saved) return "Nothing was changed.";
  announceChange(collection.name);
  return ["Saved.", ...saved.notes.map(plain)].join(" ");
}

onSubmit($("settings-form"), () => task.run("Saving…", save));
$("settings-form").oninput = () => task.cancel();
