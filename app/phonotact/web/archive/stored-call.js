// A stored call, in a dialog over the search.

import { isWorthShowing } from "../call/hits.js";
import { lanesOf } from "../call/lanes.js";
import { Player } from "../call/player.js";
import { soundOf } from "../call/sound.js";
import { callView, shareBadges } from "../call/view.js";
import { go, readAddress } from "../common/address.js";
import { call, callForFile, route } from "../common/api.js";
import { $, box, fill } from "../common/dom.js";
import { Task } from "../common/task.js";
import { metadataLine, overallShares } from "./results.js";
import { fetchHits, searchAddress, searchIn } from "./search.js";

const task = new Task($("call-status"));
const player = new Player();

let opened = null;

/** Open the call that the address names over a Search, or close the one that is open. */
export function showCall(search, parameters) {
  const [id, at] = [parameters.get("call"), parameters.get("at")];
  if (!id) return $("call-dialog").close();
  const address = searchAddress(search, { call: id, at: at ?? "" });
  if (address === opened && $("call-dialog").open) return;
  opened = address;
  openCall(search, id, at && (Number(at) || 0));
}

/** Show a recording with the search's hits, and play it from the second `at`, unless it is null. */
function openCall(search, id, at) {
  const { collection } = search;
  $("call-title").textContent = id;
  fill($("call"));
  $("call-dialog").showModal();
  task.run("Loading…", async (signal) => {
    const options = { query: { recording: id }, signal };
    const [info, { words, wordless }, found] = await Promise.all([
      call("GET", route`collections/${collection}/recordings/${id}`, { signal }),
      call("GET", route`collections/${collection}/transcript`, options),
      fetchHits(search, id, signal),
    ]);
    const hits = found.filter(isWorthShowing);
    const lanes = lanesOf({ words, hits, wordless, others: info.channels });
    const show = () => {
      const { nodes, reveal } = callView(lanes, player, { name: id, duration: info.duration });
      const languages = box("p.verdict", shareBadges(overallShares(info.channels)));
      fill($("call"), metadataLine(info.metadata), languages, nodes);
      reveal(at ?? 0);
    };
    player.load(null);
    show(); // the words can be read while the audio comes, and if it does not
    if (!info.has_audio) return "No audio was kept of this recording, so there is nothing to hear.";
    const { blob } = await callForFile("GET", route`collections/${collection}/audio`, options);
    player.load(await soundOf(blob, signal));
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
