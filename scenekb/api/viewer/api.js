// The public HTTP API. Paths are relative, so the viewer also works behind a proxy's prefix.

export class Refused extends Error {}

export async function send(path, { body, query = {}, signal } = {}) {
  const response = await fetch(`.${path}${Object.keys(query).length ? "?" : ""}${new URLSearchParams(query)}`, {
    method: body ? "POST" : "GET",
    headers: { Authorization: `Bearer ${sessionStorage.token ?? ""}`, "Content-Type": "application/json" },
    body: body && JSON.stringify(body),
    signal,
  });
  if (response.ok) return response;
  const { message } = await response.json();
  throw response.status === 401 ? new Refused(message) : new Error(message);
}

export const json = async (path, options) => (await send(path, options)).json();

export async function mapNames() {
  const names = [];
  for (;;) {
    const page = await json("/maps", { query: names.length ? { after: names.at(-1) } : {} });
    if (!page.length) return names;
    names.push(...page.map((map) => map.name));
  }
}
