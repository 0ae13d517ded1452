// Numbers, times and lists as people write them.

/** Only what is certain is 0% or 100%. */
export function percent(fraction) {
  if (fraction > 0 && fraction < 0.01) return "under 1%";
  return `${Math.min(Math.round(100 * fraction), fraction < 1 ? 99 : 100)}%`;
}

export const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

export const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** A moment in a recording: "0:07", or "1:02:07". */
export function clock(seconds) {
  const time = new Date(1000 * seconds).toISOString().slice(11, 19);
  return time.replace(/^00:0?|^0/, "");
}

/** An amount of speech: "12 s", "2.5 min" or "31.0 h". */
export function amount(seconds) {
  if (seconds < 90) return `${Math.round(seconds)} s`;
  return seconds < 5400 ? `${(seconds / 60).toFixed(1)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

/** The different items of a list with commas, semicolons or line breaks. "1,000" is one item. */
export function listed(text) {
  const items = text.split(/[\n;，；、،؛]|(?<!\d),|,(?!\d)/).map((item) => item.trim());
  return distinct(items);
}

/** Each value once, without those that are empty. */
export const distinct = (values) => [...new Set(values)].filter(Boolean);

/** Facts on one line, without those that are empty. */
export const dotted = (...facts) => facts.filter(Boolean).join(" · ");
