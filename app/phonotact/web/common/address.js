// The page's state in its address, as "#view?name=value". A fragment reaches no server's log.

export function readAddress() {
  const [view, ...rest] = location.hash.slice(1).split("?");
  return { view, parameters: new URLSearchParams(rest.join("?")) };
}

/** `parameters` is an object or a list of pairs. Empty values are left out. */
export function addressOf(view, parameters = {}) {
  const pairs = [...new URLSearchParams(parameters)].filter(([, value]) => value);
  return pairs.length ? `#${view}?${new URLSearchParams(pairs)}` : `#${view}`;
}

/** Show `address`. It gets an entry in the history, unless it is the present one. */
export function go(address, { replace = address === location.hash, state = null } = {}) {
  history[replace ? "replaceState" : "pushState"](state, "", address);
  dispatchEvent(new HashChangeEvent("hashchange"));
}
