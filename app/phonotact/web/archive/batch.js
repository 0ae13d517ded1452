// Which of many files make one recording, and what it is called. The rules are those of `index`.

import { isSpeech } from "../common/files.js";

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
  const rows = new Map(parts.flatMap(({ metadata }) => Object.entries(metadata ?? {})));
  const unread = parts.filter(({ error }) => error);
  return [
    ...unread.map(({ file, error }) => ({ id: file.name, parts: [], fault: error.message })),
    ...recordings.map((recording) => withRow(recording, rows)),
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

/** A row may name the audio that a transcript is of, and by a Windows or POSIX path. */
const stemOf = (path) => path.toLowerCase().replace(/^.*[/\\]|\.[a-z]\w{1,3}$/g, "");

function withRow(recording, rows) {
  const names = [recording.id, ...recording.parts.map(({ file }) => file.name)];
  const stems = [recording.id, recording.parts[0].stem].map((name) => name.toLowerCase());
  const alike = [...rows.keys()].filter((name) => stems.includes(stemOf(name)));
  const metadata = rows.get(names.find((name) => rows.has(name)) ?? (alike.length < 2 && alike[0]));
  const remark = rows.size && !metadata ? "The table has no row for it." : "";
  return { ...recording, metadata, remark };
}
