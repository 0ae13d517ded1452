// Languages by their English names, where the API has codes.

import { listed } from "./text.js";

const NAMES = new Intl.DisplayNames(["en"], { type: "language", fallback: "none" });
const LETTERS = [..."abcdefghijklmnopqrstuvwxyz"];
const CODE = /^[a-z]{2,3}(-[A-Z]{2})?$/;

const TWO_LETTER_CODES = LETTERS.flatMap((first) => LETTERS.map((second) => first + second));

/** Whether another two-letter code has replaced it, as "he" has "iw". */
function isOutdated(code) {
  const { language } = new Intl.Locale(code);
  return language !== code && language.length === 2;
}

/** A label that is no known code, such as that of an enrolled dialect, is its own name. */
export function languageName(label) {
  if (label === "other") return "Another language";
  return (CODE.test(label) && NAMES.of(label)) || label;
}

/** [code, name] for each of `codes`, in order of name. */
export const languageChoices = (codes) =>
  codes.map((code) => [code, languageName(code)]).sort(([, a], [, b]) => a.localeCompare(b));

/** As `languageChoices`, for the `known` and every language that has a two-letter code. */
export function allLanguageChoices(known = []) {
  const usual = TWO_LETTER_CODES.filter((code) => NAMES.of(code) && !isOutdated(code));
  const byName = new Map([...usual, ...known].map((code) => [languageName(code), code]));
  return languageChoices([...byName.values()]);
}

/** The code of the language whose name or code was typed, or null. */
export function codeOf(typed, known = []) {
  const isIt = (text) => text.toLowerCase() === typed.toLowerCase();
  return allLanguageChoices(known).find((pair) => pair.some(isIt))?.[0] ?? null;
}

/** The codes of a typed list of languages. What is not known here is left for the service. */
export const codesIn = (text, known) => listed(text).map((name) => codeOf(name, known) ?? name);
