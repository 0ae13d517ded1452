// What the service has told of a live call so far, and the card that shows it.

import { searchAddress } from "../archive/search.js";
import { absentRow } from "../call/hits.js";
import { lanesOf } from "../call/lanes.js";
import { callView, shareBadges } from "../call/view.js";
import { box, element, fill } from "../common/dom.js";
import { noteList, plain } from "../common/notes.js";
import { percent } from "../common/text.js";

export class Heard {
  skipped = [];
  #words = [];
  #hits = [];
  #rules = new Map();
  #language = null;
  #end = null;
  #isCut = false;
  #frame = null;
  #container;
  #player;
  #options;

  /** `options` are those of the stream. */
  constructor(container, player, options) {
    [this.#container, this.#player, this.#options] = [container, player, options];
  }

  take(type, event) {
    if (type === "language") this.#language = event;
    if (type === "words") this.#words.push(...event.words);
    if (type === "hit") this.#hits.push(event);
    if (type === "rule") this.#rules.set(event.rule, event.probability);
    this.#frame ??= requestAnimationFrame(() => this.show());
  }

  /** `end` is the service's last event, or null if the call was cut off before it. */
  finish(end) {
    [this.#end, this.#isCut] = [end, !end];
    this.show();
  }

  show() {
    cancelAnimationFrame(this.#frame);
    this.#frame = null;
    const isOver = this.#end || this.#isCut;
    const lanes = lanesOf({ words: this.#words, hits: this.#hits });
    const name = isOver && (this.#end?.recording ?? "live");
    const { nodes } = callView(lanes, this.#player, { name, moreRows: this.#absentRows() });
    const notes = noteList(this.#end?.notes ?? []);
    fill(this.#container, this.#languageLine(isOver), this.#ruleLine(), nodes, notes, this.#link());
    if (isOver) return;
    for (const list of this.#container.querySelectorAll(".terms, .transcript")) {
      list.scrollTop = list.scrollHeight; // the newest is last
    }
  }

  #languageLine(isOver) {
    if (!this.#language)
      return box("p.verdict.weak", `No language ${isOver ? "was named" : "yet"}`);
    const { language, probability } = this.#language;
    const sure = box("small", `${percent(probability)} sure`);
    return box(
      "p.verdict",
      box("small", isOver ? "Last in" : "Now in"),
      shareBadges({ [language]: 1 }),
      sure,
    );
  }

  #ruleLine() {
    const badge = ([name, sure]) => box("span.badge.said", `${name} · ${percent(sure)}`);
    return (
      this.#rules.size &&
      box("p.verdict", box("small", "Rules that hold"), [...this.#rules].map(badge))
    );
  }

  #absentRows() {
    const unheard = (this.#options.terms ?? []).filter(
      (term) => !this.#hits.some((hit) => hit.term === term),
    );
    return unheard.map((term) => {
      const skipped = this.skipped.find((each) => each.term === term);
      if (skipped) return absentRow(term, "Not sought", plain(skipped.cause));
      if (this.#isCut) return absentRow(term, "Not known", "The call was cut off.");
      return absentRow(term, this.#end ? "Not found" : "Not yet");
    });
  }

  #link() {
    const [{ collection }, call] = [this.#options, this.#end?.recording];
    const href = call && searchAddress({ collection }, { call });
    return call && box("p", `Stored in “${collection}” as `, element("a", { href }, call), ".");
  }
}
