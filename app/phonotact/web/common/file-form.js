// A form that sends files. What is submitted while it is busy waits its turn, so none is lost.

import { pool } from "./api.js";
import { $, onSubmit } from "./dom.js";
import { isSpeech, readFiles } from "./files.js";
import { warn } from "./notices.js";
import { Picker } from "./picker.js";
import { Questions } from "./questions.js";
import { Task } from "./task.js";

export class FileForm {
  #task;
  #inTurn = pool(1);
  /** The files of each submission that has not ended. */
  #pending = new Set();
  /** The speech that has been sent since the form was last idle. */
  #sent = new Set();

  /**
   * Its elements have the ids NAME-form, -picker, -options and -status. At each submission
   * `read()` gives its fields, and in turn `work(parts, fields, signal)` may give a message.
   */
  constructor(name, { label, hint, doing, read, work }) {
    this.#task = new Task($(`${name}-status`));
    this.questions = new Questions($(`${name}-options`));
    this.picker = new Picker($(`${name}-picker`), {
      label,
      hint,
      onchange: (isFresh) => {
        if (!this.#pending.size) this.#task.cancel();
        if (isFresh) this.questions.clear();
      },
    });
    onSubmit($(`${name}-form`), () => this.#submit(doing, read(), work));
  }

  /** These parts have been sent. Any files that were chosen since then stay. */
  finish(parts) {
    for (const { file } of parts.filter(isSpeech)) this.#sent.add(file);
    const used = new Set(parts.map(({ file }) => file));
    this.picker.show(this.picker.files.filter((file) => !used.has(file)));
    if (!this.picker.files.length) this.questions.clear();
  }

  async #submit(doing, fields, work) {
    const { files } = this.picker;
    if (this.#pending.has(files) || (this.#pending.size && !files.length)) return;
    this.#pending.add(files);
    await this.#inTurn(() =>
      this.#task.run(doing, (signal) => this.#attempt(files, fields, work, signal)),
    );
    this.#pending.delete(files);
    if (!this.#pending.size) this.#sent.clear();
  }

  async #attempt(chosen, fields, work, signal) {
    if (!chosen.length) return "Choose some files first.";
    const files = chosen.filter((file) => !this.#sent.has(file));
    // The next submission takes over the status line, so news of this one must go elsewhere.
    const isOvertaken = () => this.#pending.size > 1;
    try {
      const message = await work(await readFiles(files, this.questions, signal), fields, signal);
      if (message && isOvertaken()) warn(message);
      return message;
    } catch (error) {
      if (isOvertaken()) warn(`Not sent: ${files[0].name} and any with it. ${error.message}`);
      throw new Error(error.message); // the way to try again is the form's own button
    }
  }
}
