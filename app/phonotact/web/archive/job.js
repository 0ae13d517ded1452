// One recording on its way into the archive, as a row that shows its progress.

import { actionButton, confirmed } from "../common/actions.js";
import { call, pool, route } from "../common/api.js";
import { box, button, element, fill } from "../common/dom.js";
import { fieldsOf } from "../common/files.js";
import { Refusal } from "../common/http.js";
import { noteList } from "../common/notes.js";
import { dotted } from "../common/text.js";
import { followed, notesOf, stateName } from "./jobs.js";

const POLL_MS = 700;

const sending = pool(1); // in order, so that of two files with one name the first is kept
const following = pool(4); // jobs run in order, so the later ones have no news yet

export class Upload {
  /** "sending" until the service has it, then "working", and at last "stored" or "stopped". */
  state = "sending";
  hasNotes = false;
  node = box("li.row.ends");
  #recording;
  #collection;
  #onchange;

  /** `recording` is as `recordingsOf` gives it, with `keepAudio`. */
  constructor(recording, collection, onchange) {
    this.#recording = recording;
    this.#collection = collection;
    this.#onchange = onchange;
  }

  /** Store it under `id`. Nothing is replaced unless the user has said so. */
  async start(id = this.#recording.id, { replace = false } = {}) {
    if (this.#recording.fault) return this.#show("stopped", id, failure(this.#recording.fault));
    this.#show("sending", id, box("span.quiet", "Sending…"));
    try {
      const accepted = await sending(() => this.#send(id, replace));
      const job = await this.#follow(accepted);
      if (job.problem) throw new Refusal(job.problem.status, job.problem);
      if (job.state === "succeeded") this.#showStored(id, notesOf(job));
      else this.#show("stopped", id, box("span.quiet", stateName(job)), this.#retry(id, replace));
    } catch (error) {
      if (error.status === 412) this.#askAboutTaken(id);
      else
        this.#show(
          "stopped",
          id,
          failure(error.message),
          error.status !== 422 && this.#retry(id, replace),
        );
    }
  }

  #send(id, replace) {
    const { parts, metadata, keepAudio } = this.#recording;
    const keep_audio = keepAudio && parts.some(({ kind }) => kind === "audio");
    return call("PUT", route`collections/${this.#collection}/recordings/${id}`, {
      form: { ...fieldsOf(parts), metadata: JSON.stringify(metadata), keep_audio },
      headers: { Prefer: "respond-async", ...(!replace && { "If-None-Match": "*" }) },
    });
  }

  /** The job once it has ended. It goes on while the service is away, so that is waited out. */
  async #follow(job) {
    const [id, path] = [job.recording, route`jobs/${job.id}`];
    followed.add(job.id);
    const progress = element("progress", { value: job.progress, ariaLabel: `Progress of ${id}` });
    const label = box("span.quiet", "Waiting");
    const cancel = actionButton("Cancel", async () => (job = await call("DELETE", path)), {
      ariaLabel: `Cancel ${id}`,
    });
    this.#show("working", id, label, progress, cancel);
    await following(async () => {
      while (!job.ended) {
        await new Promise((resolve) => setTimeout(resolve, POLL_MS));
        try {
          job = await call("GET", path);
          label.textContent = dotted(stateName(job), ...job.notes);
          progress.value = job.progress;
        } catch (error) {
          if (!error.isTransient) throw error;
          label.textContent = "The service is not answering";
        }
      }
    });
    return job;
  }

  #showStored(id, notes) {
    this.hasNotes = notes.length > 0;
    const badge = this.hasNotes
      ? box("span.badge.warning", "Stored, with a note")
      : box("span.badge.said", "Stored");
    this.#show("stored", id, badge);
    if (this.hasNotes) this.node.append(noteList(notes));
  }

  #askAboutTaken(id) {
    const replace = async () => {
      const text = box("p", "The stored recording is erased, with its metadata and its audio.");
      if (await confirmed(`Replace ${id}?`, text, "Replace")) this.start(id, { replace: true });
    };
    this.#show(
      "stopped",
      id,
      failure("The collection has a recording of this name."),
      actionButton("Keep both", async () => this.start(await this.#freeId())),
      actionButton("Replace it", replace, { className: "danger" }),
    );
  }

  /** The first of "call-2", "call-3" and so on that is not stored. */
  async #freeId() {
    for (let number = 2; ; number++) {
      const id = `${this.#recording.id}-${number}`;
      try {
        await call("GET", route`collections/${this.#collection}/recordings/${id}`);
      } catch (error) {
        if (error.status === 404) return id;
        throw error;
      }
    }
  }

  #retry(id, replace) {
    return button("Try again", () => this.start(id, { replace }));
  }

  #show(state, id, ...controls) {
    const { parts, remark } = this.#recording;
    const facts = dotted(parts.map(({ file }) => file.name).join(", "), remark);
    const name = box("div.grow", box("strong", id), box("small", facts));
    fill(this.node, name, box("div.row", controls));
    this.state = this.node.dataset.state = state;
    this.#onchange();
  }
}

const failure = (message) => box("span.error", message);
