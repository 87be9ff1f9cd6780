// The public HTTP API. Paths are relative, so the viewer also works behind a proxy's prefix.

const UNREACHABLE = "The service cannot be reached.";

export class Failure extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
    this.isPassing = [0, 429, 502, 503, 504].includes(status);
  }
}

// `body` is sent as JSON, unless it is a file. `as` names the method of Response that reads the answer.
export async function request(token, path, { body, method = body ? "POST" : "GET", query = {}, as = "json", signal } = {}) {
  const given = new URLSearchParams(Object.entries(query).filter(([, value]) => (value ?? "") !== ""));
  const isFile = body instanceof Blob;
  const unreachable = (error) => Promise.reject(signal?.aborted ? error : new Failure(UNREACHABLE, 0));
  const response = await fetch(`.${path}${given.size ? "?" : ""}${given}`, {
    method,
    headers: { Authorization: `Bearer ${token}`, "Content-Type": isFile ? "application/octet-stream" : "application/json" },
    body: isFile ? body : JSON.stringify(body),
    signal,
  }).catch(unreachable);
  if (response.ok) return response.status === 204 ? null : response[as]().catch(unreachable);
  const { message } = await response.json().catch(() => ({})); // a proxy's refusal is no JSON
  const fallback = response.status >= 500 ? UNREACHABLE : `The request was refused, with status ${response.status}.`;
  throw new Failure(message ?? fallback, response.status);
}

export const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));
