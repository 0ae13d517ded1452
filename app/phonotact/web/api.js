// Calls to the service. Addresses are relative, so the page works under any path prefix.

export class Refusal extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

export function useKey(key) {
  sessionStorage.setItem("phonotact-key", key);
}

/** `fields` maps dotted names to strings, files or lists of them. */
export async function call(method, path, fields) {
  const key = sessionStorage.getItem("phonotact-key");
  const response = await fetch(`v1/${path}`, {
    method,
    headers: key ? { Authorization: `Bearer ${key}` } : {},
    body: fields && asForm(fields),
  });
  const body = await response.json().catch(() => ({}));
  if (!response.ok) throw new Refusal(response.status, body.detail ?? `HTTP ${response.status}`);
  return body;
}

function asForm(fields) {
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) {
    for (const item of [value ?? []].flat()) form.append(name, item);
  }
  return form;
}

export async function example(name) {
  return new File([await (await fetch(`examples/${name}`)).blob()], name);
}
