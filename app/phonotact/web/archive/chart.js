// A bar for each day, with the recordings that a query holds for.

import { box, cssPercent, element } from "../common/dom.js";
import { counted, dotted } from "../common/text.js";

const DAY_MS = 86_400_000;
const DAY = /^\d{4}-\d\d-\d\d$/;
const MAX_LABELLED_DAYS = 16;
const DAY_NAMES = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeZone: "UTC" });

/** From a query's `groups`, in order. A bar links to any `addressOfDay(day)`. */
export function dayChart(groups, addressOfDay, heading = "By day") {
  const days = groups.filter(({ value }) => DAY.test(value) && !Number.isNaN(Date.parse(value)));
  if (!days.length) return null;
  const [first, last] = [days[0], days.at(-1)].map(({ value }) => Date.parse(value));
  const nDays = (last - first) / DAY_MS + 1;
  const most = Math.max(...days.map(({ count }) => count), 1);
  const isLabelled = nDays <= MAX_LABELLED_DAYS;

  const bars = days.map(({ value, count, filtered }) => {
    const time = Date.parse(value);
    const title = `${DAY_NAMES.format(time)}: ${count} of ${counted(filtered, "recording")}`;
    const style = {
      left: cssPercent((time - first) / DAY_MS / nDays),
      width: cssPercent(1 / nDays),
      "--height": cssPercent(count / most),
    };
    const properties = { title, ariaLabel: title, style };
    const column = box("span", isLabelled && box("small", String(count)));
    if (!addressOfDay) return element("div", { ...properties, role: "img" }, column);
    // The fields From and To do the same by keyboard, so the bars are no tab stops.
    return element("a", { ...properties, href: addressOfDay(value), tabIndex: -1 }, column);
  });
  const nUndated = groups.reduce((n, group) => n + (days.includes(group) ? 0 : group.count), 0);
  const caption = dotted(
    heading,
    !isLabelled && `up to ${most}`,
    nUndated && `${nUndated} without a date`,
  );
  const ends = [...new Set([first, last])].map((time) => box("small", DAY_NAMES.format(time)));
  return box(
    "figure.chart",
    box("figcaption", caption),
    box("div.bars", bars),
    box("div.days", ends),
  );
}
