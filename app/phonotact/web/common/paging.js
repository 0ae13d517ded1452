// A list that grows by a page at a time.

import { actionButton } from "./actions.js";
import { MAX_PAGE_ITEMS } from "./api.js";
import { element } from "./dom.js";

/**
 * The list of the first `page`, and a button for more. `fetchPage(cursor, signal)` gives another,
 * and `rowsOf(page)` its rows. Once `signal` is aborted, the list is no longer wanted.
 */
export function pagedList({ label, page, fetchPage, rowsOf, signal }) {
  const list = element("ul.rows.paged", { ariaLabel: label }, rowsOf(page));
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

/** The rows to fetch at once so that the list in `container` comes back as long as it is. */
export function rowsToKeep(container, pageRows) {
  const nShown = container.querySelector(".paged")?.children.length ?? 0;
  return Math.min(Math.max(Math.ceil(nShown / pageRows), 1) * pageRows, MAX_PAGE_ITEMS);
}
