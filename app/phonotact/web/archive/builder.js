// From the controls of "Build the query" to a query's text.

import { listed } from "../common/text.js";

/** Each argument but `part` is a list with commas. `part` is a prefix such as "first:30". */
export function builtQuery({ all, any, none, near, other, part }) {
  const clauses = [
    ...termsOf(all),
    anyOf(any),
    anyOf(near) && anyOf(other) && `${anyOf(near)} NEAR ${anyOf(other)}`,
    ...termsOf(none).map((term) => `NOT ${term}`),
  ];
  const query = clauses.filter(Boolean).join(" AND ");
  return part && query ? `${part} (${query})` : query;
}

function anyOf(text) {
  const terms = termsOf(text);
  return terms.length > 1 ? `(${terms.join(" OR ")})` : terms.join("");
}

/** What the syntax would read as more than a word goes in quotes. */
function termsOf(text) {
  const isWord = (term) => !/[^\p{L}\p{N}*]|^[A-Z]{2,}\d*$/u.test(term);
  return listed(text.replace(/["“”]/g, "")).map((term) => (isWord(term) ? term : `"${term}"`));
}
