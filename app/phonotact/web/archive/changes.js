// News that a collection has changed, so that whatever shows it is fetched anew.

const changes = new EventTarget();

export const announceChange = (collection) =>
  changes.dispatchEvent(new CustomEvent("change", { detail: collection }));

export const onChange = (listener) =>
  changes.addEventListener("change", ({ detail }) => listener(detail));
