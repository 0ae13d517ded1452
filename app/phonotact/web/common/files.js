// From the user's files to the fields of a request. The service tells what each holds.

import { call, pool } from "./api.js";

const SPEECH_KINDS = ["audio", "words", "phones", "posteriors"];
const OPENING_BYTES = 2 ** 16;
const SMALL_BYTES = 2 ** 20;

/**
 * A file with what /v1/file-info says of it, or with the `error` that it got.
 * @typedef {{file: File, options: object, kind: ?string, needs: ?string, error: ?Error}} Part
 */

/**
 * The Part of each file. A file gets the options that it needs from the answers to `questions`,
 * or from a table among the files. If neither has one, its `needs` stays.
 */
export async function readFiles(files, questions, signal) {
  const inTurn = pool(4);
  const each = (items, work) => Promise.all(items.map((item) => inTurn(() => work(item))));
  const parts = await each(files, (file) => inspect(file, {}, signal));
  const tableOf = (kind) => {
    const tables = parts.filter((part) => part.kind === kind);
    return tables.length === 1 ? tables[0].file : null;
  };
  return each(parts, async (part) => {
    const segments = tableOf("segments");
    if (segments && (part.needs || ["words", "phones"].includes(part.kind))) {
      part = await inspect(part.file, { segments }, signal);
    }
    while (part.needs && !part.options[part.needs]) {
      const answer = questions.answer(part.needs) || tableOf(part.needs);
      if (!answer) break;
      part = await inspect(part.file, { ...part.options, [part.needs]: answer }, signal);
    }
    return part;
  });
}

async function inspect(file, options, signal) {
  const ask = (sent) =>
    call("POST", "file-info", { form: { file: sent, ...within("file", options) }, signal }).catch(
      (error) => {
        if (![413, 422].includes(error.status)) throw error;
        return { error };
      },
    );
  // Audio shows in its first bytes, so a long recording is not sent twice.
  const opening = new File([file.slice(0, OPENING_BYTES)], file.name);
  const early = file.size > SMALL_BYTES ? await ask(opening) : null;
  return { file, options, ...(early?.kind === "audio" ? early : await ask(file)) };
}

export const isSpeech = (part) => SPEECH_KINDS.includes(part.kind);

/** Throw for the first file that cannot be read, with its name. */
export function checkReadable(parts) {
  const bad = parts.find((part) => part.error);
  if (bad) throw new Error(`${bad.file.name}: ${bad.error.message}`);
}

/** The form's fields for parts of different kinds. */
export function fieldsOf(parts) {
  const fields = parts.map(({ kind, file, options }) => ({
    [kind]: file,
    ...within(kind, options),
  }));
  return Object.assign({}, ...fields);
}

/** `fields`, with each name nested under `prefix`. */
export const within = (prefix, fields) =>
  Object.fromEntries(Object.entries(fields).map(([name, value]) => [`${prefix}.${name}`, value]));
