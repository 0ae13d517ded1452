// The analysis of one recording: its languages, the call itself, and a way to correct it.

import { absentRow, isWorthShowing } from "../call/hits.js";
import { callView, shareBadges } from "../call/view.js";
import { box, element, fill, select } from "../common/dom.js";
import { languageName } from "../common/languages.js";
import { noteList, plain, worthReading } from "../common/notes.js";
import { percent } from "../common/text.js";
import { lanesIn, recordingsIn } from "./analysis.js";
import { correctionCard } from "./correction.js";

const MIN_RUNNER_UP = 0.05;
const WHY_NO_LANGUAGE = {
  no_speech: "No speech was heard",
  too_little_speech: "Too little speech to name a language",
  unknown_language: "Not a language that the service knows",
};

/** Show an analysis in `container`. `onCorrected` is called when the references have changed. */
export function showAnalysis(container, analysis, player, onCorrected) {
  const recordings = recordingsIn(analysis);
  if (recordings.length <= 1) {
    const lanes = lanesIn(analysis, null);
    const correction = correctionCard(analysis.parts, lanes, onCorrected);
    fill(container, callCard(analysis, lanes, player, analysis.parts[0].stem), correction);
    return;
  }
  const shown = box("div");
  const show = () =>
    fill(shown, callCard(analysis, lanesIn(analysis, list.value), player, list.value));
  const list = select(
    recordings.map((id) => [id, id]),
    { onchange: show },
  );
  fill(container, box("label", `This holds ${recordings.length} recordings. Show`, list), shown);
  show();
}

function callCard(analysis, lanes, player, name) {
  const { parts, found, soundFault } = analysis;
  const title = parts.map(({ file }) => file.name).join(", ");
  return box(
    "div.card.stack",
    box("h2", title),
    lanes.map(languageLine),
    callView(lanes, player, { name, moreRows: absentRows(analysis, lanes) }).nodes,
    noteList([...languageNotes(lanes), ...found.notes, soundFault]),
  );
}

/** A note that is true of only some channels says which. */
function languageNotes(lanes) {
  const answered = lanes.filter(({ answer }) => answer);
  const isShared = (note) => answered.every(({ answer }) => answer.notes.includes(note));
  return answered.flatMap(({ label, answer }) =>
    worthReading(answer.notes).map((note) => (isShared(note) ? note : `${label}: ${note}`)),
  );
}

function languageLine({ label, answer, shares }) {
  const name = label && box("small", label);
  const line = (className, ...content) => element("p.verdict", { className }, name, content);
  if (Object.keys(shares).length > 1 || "other" in shares) {
    return line("", shareBadges(shares), box("small", "of the speech"));
  }
  if (!answer) return Object.keys(shares).length ? line("", shareBadges(shares)) : null;
  if (!answer.language) return line("weak", WHY_NO_LANGUAGE[answer.reason]);
  const [best, ...others] = answer.scores;
  const runnersUp = others
    .filter(({ probability }) => probability >= MIN_RUNNER_UP)
    .map(({ language, probability }) => ` · ${languageName(language)} ${percent(probability)}`);
  const sure = `${percent(best.probability)} sure`;
  if (!answer.decision) {
    const guess = box("span.badge.unlikely", `Perhaps ${languageName(best.language)}`);
    return line("weak", guess, box("small", `only ${sure}`, runnersUp));
  }
  return line("", shareBadges({ [best.language]: 1 }), box("small", sure, runnersUp));
}

/** A row for each term that has no hit to show, so that none goes unanswered. */
function absentRows({ terms, found }, lanes) {
  const shown = new Set(lanes.flatMap((lane) => lane.hits).map((hit) => hit.term));
  return terms
    .filter((term) => !shown.has(term))
    .map((term) => {
      const skipped = found.skipped.find((each) => each.term === term);
      if (skipped) return absentRow(term, "Not sought", plain(skipped.cause));
      const hits = found.hits.filter((hit) => hit.term === term);
      if (hits.some(isWorthShowing))
        return absentRow(term, "Not here", "It is in another recording.");
      const why = hits.length && `The best guess scores ${percent(hits[0].score)}.`;
      return absentRow(term, "Not found", why);
    });
}
