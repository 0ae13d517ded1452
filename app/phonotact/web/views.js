// From responses to elements. Users' text only ever becomes text nodes.

const names = new Intl.DisplayNames(["en"], { type: "language", fallback: "code" });
const SHOWN_LANGUAGES = 5;

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export function languageName(code) {
  try {
    return names.of(code);
  } catch {
    return code;
  }
}

function table(header, rows) {
  const row = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  return element(
    "table",
    {},
    element("thead", {}, row("th", header)),
    element("tbody", {}, ...rows.map((cells) => row("td", cells))),
  );
}

const seconds = (time) => `${time.toFixed(2)} s`;
const share = (value) =>
  element("span", {}, element("meter", { value, ariaHidden: true }), `${(100 * value).toFixed(0)}%`);
const place = ({ recording, channel }) => [recording, channel && `channel ${channel}`].filter(Boolean).join(", ");

export const notes = (lines) => lines.map((line) => element("li", {}, line));

/** Hits that count, and those that would have, had the speech not been foreign. */
export function worthShowing(result) {
  const isForeign = (hit) =>
    result.out_of_language.some(
      (span) => place(span) === place(hit) && span.start < hit.end && hit.start < span.end,
    );
  return result.hits
    .map((hit) => ({ ...hit, suppressed: !hit.decision && hit.in_language !== null && isForeign(hit) }))
    .filter((hit) => (hit.suppressed ? hit.posterior >= 0.05 : hit.score >= 0.05))
    .sort((a, b) => a.start - b.start);
}

export function timelines(hits, foreign, duration, play) {
  const length = Math.max(duration, ...[...hits, ...foreign].map((item) => item.end), 1);
  const at = (node, { start, end }) => {
    node.style.left = `${(100 * start) / length}%`;
    node.style.width = `${(100 * (end - start)) / length}%`;
    return node;
  };
  const lanes = [...new Set([...hits, ...foreign].map(place))];
  return (lanes.length ? lanes : [""]).flatMap((lane) => {
    const own = (item) => place(item) === lane;
    const shades = foreign.filter(own).map((span) => {
      const title = `Foreign speech from ${seconds(span.start)} to ${seconds(span.end)}`;
      return at(element("div", { className: "foreign", role: "img", ariaLabel: title, title }), span);
    });
    const marks = hits.filter(own).map((hit) => {
      const title = `${hit.term} at ${seconds(hit.start)}${hit.suppressed ? ", suppressed" : ""}`;
      const className = hit.suppressed ? "suppressed" : "found";
      return at(element("button", { className, title, ariaLabel: title, onclick: () => play(hit) }), hit);
    });
    const axis = ["0 s", lane, `${length.toFixed(0)} s`].map((text) => element("span", {}, text));
    return [
      element("div", { className: "timeline" }, ...shades, ...marks),
      element("div", { className: "axis" }, ...axis),
    ];
  });
}

export function hitTable(hits, play) {
  if (!hits.length) return "";
  const where = (hit) =>
    play
      ? element("button", { onclick: () => play(hit) }, `▶ ${seconds(hit.start)}`)
      : `${place(hit)} ${seconds(hit.start)}`;
  const spoken = (hit) => (hit.language ? languageName(hit.language) : "");
  const verdict = (hit) => (hit.suppressed ? "suppressed" : hit.decision ? "yes" : "maybe");
  return table(
    ["Term", "Where", "Language", "Score", "Said?", "Match", "Context"],
    hits.map((hit) => [hit.term, where(hit), spoken(hit), share(hit.score), verdict(hit), hit.match, hit.context]),
  );
}

/** One part's answer, with and without expansion. `teach` adds it to the references. */
export function languageAnswer(expanded, plain, teach) {
  const without = new Map(plain.scores.map((score) => [score.language, score.probability]));
  const button = (label, language) => element("button", { onclick: () => teach(language()) }, label);
  const rows = expanded.scores.slice(0, SHOWN_LANGUAGES).map(({ language, probability }) => [
    languageName(language),
    without.has(language) ? share(without.get(language)) : "",
    share(probability),
    teach ? button(`It is ${language}`, () => language) : "",
  ]);
  const other = element(
    "select",
    {},
    ...expanded.scores
      .map(({ language }) => new Option(languageName(language), language))
      .sort((a, b) => a.text.localeCompare(b.text)),
  );
  const correction = [element("label", {}, "Or it is", other), button("Add as a reference", () => other.value)];
  const references = table(
    ["Reference", "Language", "Similarity"],
    expanded.feedback.map((used) => [used.id, languageName(used.language), used.similarity.toFixed(2)]),
  );
  const summary = element("summary", {}, `The references behind this (${expanded.feedback.length})`);
  const answer = expanded.language ? languageName(expanded.language) : "No language named";
  return element(
    "div",
    {},
    element("h3", {}, [answer, place(expanded)].filter(Boolean).join(" · ")),
    element("div", { className: "scroll" }, table(["Language", "No expansion", expanded.expansion, "Correct it"], rows)),
    teach ? element("div", { className: "row" }, ...correction) : "",
    expanded.feedback.length ? element("details", {}, summary, references) : "",
    element("ul", { className: "notes" }, ...notes(expanded.notes)),
  );
}
