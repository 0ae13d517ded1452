// A table of metadata among the files: checking it, and giving each recording its row.

import { call, everyItem, pool, route } from "../common/api.js";
import { counted } from "../common/text.js";

const NAMED_AS_TABLE = /\.(csv|tsv|xlsx?|ods)$/i;

/** Whether a Part that could not be read was meant as a table. */
export const isUnreadTable = ({ file, error, needs }) =>
  error?.field === "file.metadata" || (Boolean(error || needs) && NAMED_AS_TABLE.test(file.name));

/** A row may name the audio that a transcript is of, and by a Windows or POSIX path. */
const stemOf = (path) => path.toLowerCase().replace(/^.*[/\\]|\.[a-z]\w{1,3}$/g, "");

/** The rows of all the tables among some Parts. */
export class Table {
  constructor(parts) {
    this.rows = new Map(parts.flatMap(({ metadata }) => Object.entries(metadata ?? {})));
    this.namesByStem = Map.groupBy(this.rows.keys(), stemOf);
  }

  /** The row of the recording with this `id` and these Parts, if just one can be meant. */
  rowOf(id, parts = []) {
    const exact = [id, ...parts.map(({ file }) => file.name)].find((name) => this.rows.has(name));
    const stems = new Set([id, parts[0]?.stem ?? id].map((name) => name.toLowerCase()));
    const alike = [...stems].flatMap((stem) => this.namesByStem.get(stem) ?? []);
    return this.rows.get(exact ?? (alike.length === 1 && alike[0]));
  }

  /** Write the rows to the recordings that a collection has already. Gives how that went. */
  async applyTo(collection, signal) {
    const stored = await everyItem(route`collections/${collection}/recordings`, {}, signal);
    const ids = stored.map(({ id }) => id).filter((id) => this.rowOf(id));
    if (!ids.length) throw new Error(`No row of the table names a recording of “${collection}”.`);
    const [inTurn, faults] = [pool(4), []];
    const write = async (id) => {
      const json = { metadata: this.rowOf(id) };
      await call("PATCH", route`collections/${collection}/recordings/${id}`, { json, signal });
    };
    const attempt = (id) => write(id).catch((error) => faults.push(`${id}: ${error.message}`));
    await Promise.all(ids.map((id) => inTurn(() => attempt(id))));
    const share = `${ids.length - faults.length} of ${counted(stored.length, "recording")}`;
    const outcome = `The table was applied to ${share}.`;
    if (faults.length) throw new Error(`${outcome} ${faults.length} failed, such as ${faults[0]}`);
    return outcome;
  }
}
