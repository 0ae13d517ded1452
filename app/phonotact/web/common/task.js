// Work that fills a part of the page. The newest run wins, so a late answer is never shown.

import { button, fill } from "./dom.js";

const POLL_MS = 1500;

export class Task {
  #line;
  #controller = null;

  /** `line` is the element that says what is going on, or what went wrong. */
  constructor(line) {
    this.#line = line;
  }

  /** Abort the earlier run, and start `work(signal)`. It may give a message to leave. */
  async run(doing, work) {
    this.cancel();
    const { signal } = (this.#controller = new AbortController());
    this.#say("busy", doing);
    try {
      const message = await work(signal);
      if (!signal.aborted) this.#say("", message);
    } catch (error) {
      if (signal.aborted) return;
      const canRetry = error.isTransient || error.status === 401;
      this.#say(
        "error",
        error.message,
        canRetry && button("Try again", () => this.run(doing, work)),
      );
    }
  }

  /** Call `again` shortly, unless another run has begun by then or the work is out of sight. */
  poll(again) {
    const { signal } = this.#controller;
    setTimeout(() => signal.aborted || !this.#line.checkVisibility() || again(), POLL_MS);
  }

  cancel() {
    this.#controller?.abort();
    this.#say("");
  }

  #say(className, ...content) {
    fill(this.#line, content).className = className;
  }
}
