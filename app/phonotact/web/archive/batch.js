// Which of many files make one recording, and what it is called. The rules are those of `index`.

import { isSpeech } from "../common/files.js";
import { Table } from "./table.js";

/**
 * For each recording, its `id`, its `parts`, and its `metadata` from any table among the files.
 * A transcript takes the audio and the phones of its name. A file that is of no use has a `fault`.
 */
export function recordingsOf(parts) {
  const speech = parts.filter(isSpeech);
  const isWritten = ({ kind }) => kind === "words" || kind === "posteriors";
  const recordings = speech.filter(isWritten).map(recordingOf);
  for (const kind of ["audio", "phones"]) {
    for (const part of speech.filter((each) => each.kind === kind)) {
      const owner = recordings.find((recording) => takes(recording, part));
      if (owner) owner.parts.push(part);
      else recordings.push(recordingOf(part));
    }
  }
  const table = new Table(parts);
  const unread = parts.filter(({ error }) => error);
  return [
    ...unread.map(({ file, error }) => ({ id: file.name, parts: [], fault: error.message })),
    ...recordings.map((recording) => withRow(recording, table)),
  ];
}

function recordingOf(part) {
  const fault = part.kind === "phones" ? "Phones need their transcript or their audio." : null;
  return { id: part.recordings[0] || part.stem, parts: [part], fault };
}

function takes({ id, parts }, part) {
  const isOfItsName = part.stem === parts[0].stem || part.recordings[0] === id;
  return isOfItsName && parts.every(({ kind }) => kind !== part.kind);
}

function withRow(recording, table) {
  const metadata = table.rowOf(recording.id, recording.parts);
  const remark = table.rows.size && !metadata ? "The table has no row for it." : "";
  return { ...recording, metadata, remark };
}
