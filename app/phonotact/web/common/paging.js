// A list that grows by a page at a time.

import { actionButton } from "./actions.js";
import { element } from "./dom.js";

/**
 * The list of the first `page`, and a button for more. `fetchPage(cursor, signal)` gives another,
 * and `rowsOf(page)` its rows. Once `signal` is aborted, the list is no longer wanted.
 */
export function pagedList({ label, page, fetchPage, rowsOf, signal }) {
  const list = element("ul.rows", { ariaLabel: label }, rowsOf(page));
  let cursor = page.next_cursor;

  async function showMore() {
    const next = await fetchPage(cursor, signal).catch((error) => {
      if (!signal.aborted) throw error;
    });
    if (!next) return;
    list.append(...rowsOf(next));
    cursor = next.next_cursor;
    more.hidden = !cursor;
  }

  const more = actionButton("Show more", showMore, { hidden: !cursor });
  return [list, more];
}
