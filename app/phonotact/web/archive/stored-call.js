// A stored call, in a dialog over the search.

import { lanesOf } from "../call/lanes.js";
import { Player } from "../call/player.js";
import { loadSound } from "../call/sound.js";
import { callView, shareBadges } from "../call/view.js";
import { go, readAddress } from "../common/address.js";
import { call, callForFile, route } from "../common/api.js";
import { $, box, fill } from "../common/dom.js";
import { Task } from "../common/task.js";
import { metadataLine, overallShares } from "./results.js";
import { searchAddress, searchIn } from "./search.js";

const task = new Task($("call-status"));
const player = new Player();

/** Show a recording with its `hits`, and play it from the second `at`, unless that is null. */
export function openCall(collection, id, hits, at) {
  $("call-title").textContent = id;
  fill($("call"));
  $("call-dialog").showModal();
  task.run("Loading…", async (signal) => {
    const options = { query: { recording: id }, signal };
    const [info, { words }] = await Promise.all([
      call("GET", route`collections/${collection}/recordings/${id}`, { signal }),
      call("GET", route`collections/${collection}/transcript`, options),
    ]);
    const show = () => {
      const { nodes, reveal } = callView(lanesOf(words, hits, info.channels), player);
      const languages = box("p.verdict", shareBadges(overallShares(info.channels)));
      fill($("call"), metadataLine(info.metadata), languages, nodes);
      reveal(at ?? 0);
    };
    player.load(null);
    show(); // the words can be read while the audio comes, and if it does not
    if (!info.has_audio) return "No audio was kept of this recording, so there is nothing to hear.";
    const { blob } = await callForFile("GET", route`collections/${collection}/audio`, options);
    player.load(await loadSound(blob, signal));
    show();
    if (at !== null) player.playWord(at);
  });
}

$("call-dialog").onclose = () => {
  if ($("call-dialog").open) return; // another call has been opened since
  task.cancel();
  player.load(null);
  const { parameters } = readAddress();
  if (!parameters.has("call")) return;
  if (history.state?.isOverSearch) history.back();
  else go(searchAddress(searchIn(parameters)), { replace: true });
};
