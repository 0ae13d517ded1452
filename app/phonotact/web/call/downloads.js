// A call's transcript or its hits as a file. The service writes just what the page shows.

import { callForFile } from "../common/api.js";
import { box, button, element, saveAs } from "../common/dom.js";
import { Task } from "../common/task.js";

/** By the API's name: what people call the format, and its extension. */
const FORMATS = {
  txt: ["text", "txt"],
  srt: ["SubRip", "srt"],
  vtt: ["WebVTT", "vtt"],
  eaf: ["ELAN", "eaf"],
  textgrid: ["Praat TextGrid", "TextGrid"],
  labels: ["Audacity labels", "labels.txt"],
  json: ["JSON", "json"],
};
const CONTENTS = { words: "Transcript", hits: "Hits" };

/** The controls, or null if there is nothing to download. `name` and any `duration` are the call's. */
export function downloads(lanes, name, duration) {
  const items = (content) => lanes.flatMap((lane) => lane[content]);
  const optionsOf = (content) =>
    Object.entries(FORMATS).map(
      ([format, [title]]) => new Option(`${CONTENTS[content]} as ${title}`, `${content} ${format}`),
    );
  const options = Object.keys(CONTENTS)
    .filter((content) => items(content).length)
    .flatMap(optionsOf);
  if (!options.length) return null;
  const list = element("select.grow", { ariaLabel: "File to download" }, options);
  const status = element("p", { role: "status" });
  const task = new Task(status);

  async function download(signal) {
    const [content, format] = list.value.split(" ");
    const request = { query: { format }, json: { [content]: items(content), duration }, signal };
    const { blob } = await callForFile("POST", "document", request);
    saveAs(blob, `${name}${content === "hits" ? " hits" : ""}.${FORMATS[format][1]}`);
  }

  return [
    box(
      "div.row.downloads",
      list,
      button("Download", () => task.run("Writing…", download)),
    ),
    status,
  ];
}
