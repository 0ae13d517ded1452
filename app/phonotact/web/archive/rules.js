// The tab "Rules": saved queries, each with its count by day and a way to its calls.

import { actionButton, askForName, confirmed } from "../common/actions.js";
import { addressOf, go } from "../common/address.js";
import { call, route } from "../common/api.js";
import { $, box, element, fill } from "../common/dom.js";
import { noteList } from "../common/notes.js";
import { notify } from "../common/notices.js";
import { Task } from "../common/task.js";
import { counted, dotted, percent } from "../common/text.js";
import { announceChange } from "./changes.js";
import { dayChart } from "./chart.js";
import { filterOf, questionOf, searchAddress } from "./search.js";

const USUAL_PROBABILITY = 0.5;

const task = new Task($("rules-status"));
let listed = null;

/** Ask for a name, and save a Search's query under it. */
export async function saveRule(search) {
  const { collection } = search;
  const hasFilters = Object.keys(filterOf(search)).length > 0;
  const remark = `It is run on every recording of the collection, old and new.${
    hasFilters ? " The filters on dates, language and metadata are no part of it." : ""
  }`;
  const name = await askForName("Save the query as a rule", "Save", remark);
  if (!name) return;
  const { items } = await call("GET", route`collections/${collection}/rules`);
  const old = items.find((rule) => rule.name === name);
  const text = old && box("p", "Its query is now ", box("code", old.query));
  if (old && !(await confirmed(`Replace the rule “${name}”?`, text, "Replace"))) return;
  const json = { ...questionOf(search), forms: old?.forms, quotes: old?.quotes };
  await call("PUT", route`collections/${collection}/rules/${name}`, { json });
  go(addressOf("archive", { collection, tab: "rules" }));
}

export function showRules(shown) {
  const [{ name }, [date]] = [shown.collection, shown.facets.dates];
  if (listed !== name) fill($("rules"));
  listed = name;
  task.run($("rules").hasChildNodes() ? "" : "Loading…", async (signal) => {
    // In this order, a rule with nothing pending has its whole count.
    const { items } = await call("GET", route`collections/${name}/rules`, { signal });
    const options = { query: { group_by: date }, signal };
    const counts = await call("GET", route`collections/${name}/rule-counts`, options);
    const cards = items.map((rule) => ruleCard(rule, counts, { collection: name, date }));
    const notes = counts.notes.filter((note) => !note.includes("yet to be applied"));
    fill($("rules"), noteList(notes), cards.length ? box("div.halves", cards) : welcome());
    if (items.some(({ job }) => job)) task.poll(() => showRules(shown));
  });
}

const welcome = () =>
  box(
    "div.card.empty",
    box("h2", "No rules yet"),
    box(
      "p",
      "A rule is a query that runs on each new recording. Search, and save the query as one.",
    ),
  );

function ruleCard({ name, query, min_probability, pending }, counts, { collection, date }) {
  const { total = 0, groups = [] } = counts.items.find(({ rule }) => rule === name) ?? {};
  const isUsual = min_probability === USUAL_PROBABILITY;
  const sure = isUsual ? "" : String(Number((100 * min_probability).toPrecision(12)));
  const term = /^[\p{L}\p{N}_-]+$/u.test(name) ? `rule:${name}` : `rule:"${name}"`;
  const calls = { collection, date, sure, query: term };

  async function discard() {
    const text = box("p", "Its counts go with it. The recordings stay.");
    if (!(await confirmed(`Delete the rule “${name}”?`, text, "Delete"))) return;
    await call("DELETE", route`collections/${collection}/rules/${name}`);
    notify(`Deleted the rule “${name}”.`);
    announceChange(collection);
  }

  const share = `${total.toLocaleString("en")} of ${counted(counts.filtered, "recording")}`;
  const facts = dotted(
    !isUsual && `At least ${percent(min_probability)} sure`,
    pending && `Not yet run on ${counted(pending, "recording")}`,
  );
  const chart = date
    ? dayChart(groups, (day) => searchAddress({ ...calls, from: day, to: day }))
    : dayChart(groups, null, "By day of storing");
  const editing = {
    href: searchAddress({ ...calls, query }),
    ariaLabel: `Open the query of ${name}`,
  };
  return element(
    "section.card.stack",
    { ariaLabel: `Rule ${name}` },
    box("div.row.ends", box("h2", name), element("a.name", { href: searchAddress(calls) }, share)),
    box("div", box("code", query), box("small", facts)),
    chart,
    box(
      "div.row.ends",
      element("a", editing, "Open the query"),
      actionButton("Delete", discard, { className: "link danger", ariaLabel: `Delete ${name}` }),
    ),
  );
}
