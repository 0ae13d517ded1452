// The audio element of a call, which any part of its view can start.

import { button, element } from "../common/dom.js";
import { clock } from "../common/text.js";

const LEAD_IN_S = 0.3;

export class Player {
  audio = element("audio", { controls: true, hidden: true });
  sound = null;

  /** Change to a Sound, or with null to none. The earlier one's memory is freed. */
  load(sound) {
    if (sound === this.sound) return;
    this.sound = sound;
    URL.revokeObjectURL(this.audio.src);
    if (sound) this.audio.src = URL.createObjectURL(sound.blob);
    else this.audio.removeAttribute("src");
    this.audio.hidden = !sound;
    this.audio.load();
  }

  play(seconds) {
    if (!this.sound) return;
    this.audio.currentTime = seconds;
    this.audio.play().catch(() => {}); // before any click, a browser only goes to the place
  }

  /** From just before a word, so that its first sound is heard. */
  playWord(start) {
    this.play(Math.max(start - LEAD_IN_S, 0));
  }

  /** A time, which is a button if there is something to hear. */
  timeButton(start, what) {
    if (!this.sound) return element("span.time", {}, clock(start));
    const ariaLabel = `Play ${what} at ${clock(start)}`;
    return button(clock(start), () => this.playWord(start), { className: "time play", ariaLabel });
  }
}
