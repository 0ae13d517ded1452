// The example recordings that come with the service.

import { send } from "../common/http.js";

const CANDIDATES = "English, French, German, Spanish";

/** `sound` is only there to listen to. The service is not given it. */
export const EXAMPLES = [
  {
    label: "A call in English and Spanish",
    files: ["call.mp3"],
    terms: "password, nobody is available, representantes, por favor, anaconda",
    candidates: CANDIDATES,
  },
  {
    label: "The same call from an English recognizer",
    files: ["call.words.slf.gz", "call.phones.slf.gz"],
    sound: "call.mp3",
    terms: "conference, password, nobody is available, estimate, anaconda",
  },
  {
    label: "A prompt in one of four languages",
    files: ["spanish.mp3"],
    terms: "representantes, por favor, conferencia, reembolso",
    candidates: CANDIDATES,
  },
];

export async function loadExample({ files, sound }, signal) {
  const load = async (name) =>
    new File([(await send("GET", `examples/${name}`, { signal })).blob], name);
  const loaded = { files: await Promise.all(files.map(load)), sound: sound && (await load(sound)) };
  signal.throwIfAborted();
  return loaded;
}
