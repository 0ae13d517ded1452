// The tab "Jobs", and news of the jobs that failed while nobody was looking.

import { actionButton } from "../common/actions.js";
import { addressOf } from "../common/address.js";
import { call, everyItem, route } from "../common/api.js";
import { $, box, element, fill, switchLinks } from "../common/dom.js";
import { Refusal } from "../common/http.js";
import { isRoutine, noteList, worthReading } from "../common/notes.js";
import { pagedList, rowsToKeep } from "../common/paging.js";
import { Task } from "../common/task.js";
import { counted, dotted } from "../common/text.js";
import { announceChange } from "./changes.js";

const PAGE_ROWS = 50;
const MAX_FAILURES_SHOWN = 100;
const STATES = {
  queued: "Waiting",
  running: "Working",
  succeeded: "Done",
  failed: "Failed",
  cancelled: "Cancelled",
  superseded: "Replaced or deleted before it was stored",
};
const SUBSETS = [["", "All"], ...Object.entries(STATES).slice(0, 4)];
const MOMENTS = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "short" });

/** The ids of the jobs that this page began, whose own rows say how they ended. */
export const followed = new Set();

const task = new Task($("jobs-status"));
let listed = { address: null, nOpen: 0 };

export const stateName = (job) => STATES[job.state];

/** What there is to read about the recording that a job stored, such as that it was cut short. */
export const notesOf = (job) =>
  worthReading([...job.notes, ...(job.result?.notes ?? [])]).filter((note) => !isRoutine(note));

export function showJobs(shown, parameters) {
  const query = { collection: shown.collection.name, state: parameters.get("state") ?? "" };
  const addressOfState = (state) => addressOf("archive", { ...query, tab: "jobs", state });
  const address = addressOfState(query.state);
  if (listed.address !== address) {
    fill($("jobs"));
    listed = { address, nOpen: 0 };
  }
  const fetchPage = (cursor, signal, limit = PAGE_ROWS) =>
    call("GET", "jobs", { query: { ...query, cursor, limit }, signal });
  task.run($("jobs").hasChildNodes() ? "" : "Loading…", async (signal) => {
    const page = await fetchPage(null, signal, rowsToKeep($("jobs"), PAGE_ROWS));
    const rowsOf = ({ items }) => items.map((job) => jobRow(job));
    fill(
      $("jobs"),
      box("div.row.ends", box("h2", "Jobs"), switchLinks(SUBSETS, query.state, addressOfState)),
      box(
        "small",
        page.items.length ? "Oldest first. Each is listed for 7 days." : "There are none.",
      ),
      pagedList({ label: "Jobs", page, fetchPage, rowsOf, signal }),
    );
    const nOpen = page.items.filter(({ ended }) => !ended).length;
    if (nOpen < listed.nOpen) announceChange(query.collection);
    else if (nOpen) task.poll(() => showJobs(shown, parameters));
    listed.nOpen = nOpen;
  });
}

/** Those of every collection, since a collection whose only job failed does not exist. */
export async function showFailures(signal) {
  const failed = await everyItem("jobs", { state: "failed" }, signal);
  const unread = failed.filter(({ id, problem }) => problem && !followed.has(id));
  const rows = unread.slice(-MAX_FAILURES_SHOWN).map((job) => jobRow(job, job.collection));
  const dismiss = async () => {
    for (const { id } of unread) await call("DELETE", route`jobs/${id}`);
    await showFailures();
  };
  fill(
    $("failures"),
    unread.length && [
      box(
        "div.row.ends",
        box("h2", `${counted(unread.length, "job")} failed`),
        actionButton("Dismiss", dismiss),
      ),
      element("ul.rows.bounded", { ariaLabel: "Failed jobs", tabIndex: 0 }, rows),
    ],
  );
}

function jobRow(job, place) {
  const name = job.recording ?? "Running rules on older recordings";
  const cancel = async () => {
    await call("DELETE", route`jobs/${job.id}`);
    announceChange(job.collection);
  };
  const notes = notesOf(job);
  const kind = { failed: ".warning", succeeded: notes.length ? ".warning" : ".said" }[job.state];
  const state = [
    box(`span.badge${kind ?? ""}`, stateName(job)),
    !job.ended && element("progress", { value: job.progress, ariaLabel: `Progress of ${name}` }),
    !job.ended && actionButton("Cancel", cancel, { ariaLabel: `Cancel ${name}` }),
  ];
  const facts = dotted(place, MOMENTS.format(new Date(job.created)));
  return box(
    "li.stack.tight",
    box(
      "div.row.ends",
      box("div.grow", box("strong", name), box("small", facts)),
      box("div.row", state),
    ),
    job.problem && box("span.error", new Refusal(job.problem.status, job.problem).message),
    noteList(notes),
  );
}
