// The view "Live": the microphone's language, words and hits, as they are said.

import { dateKeyOf } from "../archive/search.js";
import { Player } from "../call/player.js";
import { soundOf } from "../call/sound.js";
import { everyItem } from "../common/api.js";
import { $, onSubmit, setChoices, submitOnEnter } from "../common/dom.js";
import { codesIn } from "../common/languages.js";
import { Task } from "../common/task.js";
import { listed } from "../common/text.js";
import { Capture } from "./capture.js";
import { Heard } from "./heard.js";
import { openStream } from "./stream.js";

const task = new Task($("live-status"));
const player = new Player();

/** "off", "opening", "on" or "closing". */
let state = "off";
/** Ends the call that is opening or on. */
let stop = () => {};

export function showLive() {
  if (state !== "off") return;
  task.run("", async (signal) => {
    const choices = (await everyItem("collections", {}, signal)).map(({ name }) => [name, name]);
    const chosen = choices.find(([name]) => name === $("live-collection").value)?.[0];
    setChoices($("live-collection"), [["", "Nowhere"], ...choices], chosen);
  });
}

function enter(next) {
  state = next;
  const labels = {
    off: "Start listening",
    opening: "Starting…",
    on: "Stop",
    closing: "Finishing…",
  };
  $("listen").textContent = labels[state];
  $("listen").className = state === "on" ? "recording" : "primary";
  $("listen").ariaDisabled = String(state === "opening" || state === "closing");
  $("live-options").disabled = state !== "off";
  $("live-level").hidden = state !== "on";
}

async function optionsOf(capture) {
  const [collection, candidates] = [
    $("live-collection").value,
    codesIn($("live-candidates").value),
  ];
  const terms = listed($("live-terms").value);
  const metadata = collection && { [await dateKeyOf(collection)]: localTime() };
  return {
    sample_rate: capture.rate,
    ...(terms.length && { terms, skip_bad_terms: true }),
    candidates: candidates.length ? candidates : null,
    ...(collection && { collection, metadata, keep_audio: true }),
  };
}

/** Now, in ISO 8601. Sweden writes its dates so. */
const localTime = () => new Date().toLocaleString("sv").replace(" ", "T");

/** The microphone is off whenever this returns, and what was heard stays, whatever went wrong. */
async function listen() {
  const capture = new Capture();
  const stopping = Promise.withResolvers();
  stop = stopping.resolve;
  enter("opening");
  try {
    await capture.open(stop);
    if (!$("live-view").hidden) await converse(capture, stopping.promise);
  } finally {
    capture.close();
    enter("off");
  }
}

async function converse(capture, stopped) {
  const unsent = []; // what is said while the line is being opened
  let send = (samples) => unsent.push(samples);
  capture.start((samples) => {
    send(samples);
    const peak = samples.reduce((most, each) => Math.max(most, each), 0);
    $("live-level").value = Math.sqrt(peak / 32767);
  });
  const options = await optionsOf(capture);
  const heard = new Heard($("live-call"), player, options);
  const line = await openStream(options, (type, event) => heard.take(type, event));
  heard.skipped = line.ready.skipped ?? [];
  player.load(null);
  $("live-welcome").hidden = true;
  heard.show();
  enter("on");
  $("live-call").scrollIntoView({ block: "nearest" });
  send = line.send;
  for (const samples of unsent.splice(0)) send(samples);
  let end = null;
  try {
    await Promise.race([stopped, line.ended]);
    capture.close();
    enter("closing");
    line.end();
    end = await line.ended;
  } finally {
    capture.close();
    player.load(await soundOf(capture.asWav()).catch(() => null)); // it may be empty
    heard.finish(end);
  }
}

onSubmit($("live-form"), () => {
  if (state === "on") stop();
  else if (state === "off") task.run("", listen);
});
submitOnEnter($("live-terms"));
addEventListener("hashchange", () => stop()); // its button would be out of sight
addEventListener("beforeunload", (event) => {
  if (state !== "off") event.preventDefault();
});
