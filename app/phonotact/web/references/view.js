// The view "References": the speech that each language has, and the references themselves.

import { addressOf, go } from "../common/address.js";
import { call } from "../common/api.js";
import { $, box, cssPercent, element, fill, switchLinks } from "../common/dom.js";
import { languageName } from "../common/languages.js";
import { pagedList, rowsToKeep } from "../common/paging.js";
import { Task } from "../common/task.js";
import { amount, counted } from "../common/text.js";
import { suggestLanguages } from "./enrol.js";
import { referenceRow } from "./rows.js";

const PAGE_ROWS = 20;
const SUBSETS = { "": "All", added: "Added here", flagged: "Flagged" };

const task = new Task($("references-status"));

let listed = null;

/** The list that is shown already keeps its length and its place while it is fetched anew. */
export function showReferences(parameters) {
  const shown = { language: parameters.get("language") ?? "", only: parameters.get("only") ?? "" };
  const fetchPage = (cursor, signal, limit = PAGE_ROWS) =>
    call("GET", "references", { query: { ...shown, cursor, limit }, signal });
  if (listed !== addressOf("references", shown)) fill($("references"));
  listed = addressOf("references", shown);
  task.run($("references").hasChildNodes() ? "" : "Loading…", async (signal) => {
    const [{ items: languages }, page] = await Promise.all([
      call("GET", "reference-languages", { signal }),
      fetchPage(null, signal, rowsToKeep($("references"), PAGE_ROWS)),
    ]);
    const known = languages.map(({ language }) => language);
    const rowsOf = ({ items }) =>
      items.map((item) => referenceRow(item, known, () => go(location.hash)));
    suggestLanguages(known);
    fill(
      $("reference-languages"),
      box("h2", "Speech by language"),
      languageTiles(languages, shown),
    );
    fill(
      $("references"),
      box("div.row.ends", heading(page.total, shown), subsetLinks(shown)),
      pagedList({ label: "References", page, fetchPage, rowsOf, signal }),
    );
  });
}

function languageTiles(languages, shown) {
  const most = Math.max(...languages.map(({ speech }) => speech), 1);
  const byName = (a, b) => languageName(a.language).localeCompare(languageName(b.language));
  const tiles = languages
    .toSorted(byName)
    .map(({ language, speech, references, flagged, lacking }) => {
      const isShown = language === shown.language;
      const href = addressOf("references", { ...shown, language: isShown ? "" : language });
      return element(
        "a.tile",
        {
          href,
          ariaCurrent: isShown ? "true" : null,
          style: { "--part": cssPercent(speech / most) },
        },
        box("strong", languageName(language)),
        box("small", `${amount(speech)} in ${counted(references, "clip")}`),
        flagged && box("span.badge.warning", `${flagged} flagged`),
        lacking && box("span.badge.warning", `Needs ${amount(lacking)} more`),
      );
    });
  return box("div.tiles", tiles);
}

const heading = (total, { language }) =>
  box("h2", counted(total, "reference"), language && ` in ${languageName(language)}`);

const subsetLinks = (shown) =>
  switchLinks(Object.entries(SUBSETS), shown.only, (only) =>
    addressOf("references", { ...shown, only }),
  );
