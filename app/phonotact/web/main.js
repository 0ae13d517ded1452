// Shows the view that the address names.

import { showArchive } from "./archive/view.js";
import { readAddress } from "./common/address.js";
import { $ } from "./common/dom.js";
import { showLive } from "./live/view.js";
import { showRecording } from "./recording/view.js";
import { showReferences } from "./references/view.js";

const VIEWS = {
  recording: showRecording,
  live: showLive,
  archive: showArchive,
  references: showReferences,
};

let shown = null;

function route() {
  const { view, parameters } = readAddress();
  const name = Object.hasOwn(VIEWS, view) ? view : "recording";
  const isArriving = name !== shown;
  shown = name;
  if (isArriving) reveal(name);
  VIEWS[name](parameters, isArriving);
}

function reveal(name) {
  for (const audio of document.querySelectorAll("audio")) audio.pause();
  $("call-dialog").close();
  for (const each of Object.keys(VIEWS)) {
    $(`${each}-view`).hidden = each !== name;
    $(`${each}-link`).ariaCurrent = each === name ? "page" : null;
  }
  document.title = `${$(`${name}-view`).ariaLabel} · Phonotact`;
}

addEventListener("hashchange", route);
route();
