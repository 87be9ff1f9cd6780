// Who is signed in. The browser keeps a session for all its tabs, and never the token that opened it.
import { pause, request } from "./api.js";
import { signal } from "./vendor/preact.js";

const KEY = `scenekb session ${location.pathname}`; // one host may serve several, each under its prefix
const RETRY_MS = 2000;
const ENDED = "You have been signed out: the token was revoked, or the session has ended.";

// `grant` while signed in; else `isOut`, unless that is not known yet. Either may come with a `notice`.
export const access = signal({});

export async function call(path, options) {
  const token = localStorage.getItem(KEY);
  try {
    return await request(token, path, options);
  } catch (error) {
    if (error.status === 401 && token && token === localStorage.getItem(KEY)) forget(ENDED);
    throw error;
  }
}

function forget(notice) {
  localStorage.removeItem(KEY);
  access.value = { isOut: true, notice };
}

async function resume(notice) {
  if (!localStorage.getItem(KEY)) return forget(notice);
  access.value = { grant: await call("/session") };
}

async function redeem(code) {
  localStorage.setItem(KEY, (await request(code, "/session", { method: "POST" })).token);
}

// The code leaves the address at once, so that it is neither bookmarked nor passed on.
function takeCode() {
  const given = new URLSearchParams(location.hash.slice(1));
  const code = given.get("code");
  given.delete("code");
  if (code !== null) history.replaceState(null, "", `#${given}`);
  return code && encodeURIComponent(code);
}

async function enter(code) {
  try {
    let notice = access.peek().isOut ? access.peek().notice : undefined;
    // A used link is no obstacle to one who is signed in already.
    if (code) await redeem(code).catch((error) => (error.isPassing ? Promise.reject(error) : (notice = error.message)));
    await resume(notice);
  } catch (error) {
    if (error.status === 401) return;
    access.value = { notice: `${error.message} Trying again.` };
    await pause(RETRY_MS);
    await enter(code);
  }
}

export function keepSignedIn() {
  addEventListener("popstate", () => {
    const code = takeCode();
    if (code) enter(code);
  });
  addEventListener("storage", ({ key, newValue }) => key === KEY && (newValue ? enter() : forget(ENDED)));
  return enter(takeCode());
}

export async function signIn(token) {
  try {
    if (/[^ -~]/.test(token)) throw new Error("That is not a token: it has curly quotes or other such characters in it.");
    await redeem((await request(token, "/sign-in-codes", { method: "POST" })).code);
    await resume();
  } catch (error) {
    access.value = { isOut: true, notice: error.status === 401 ? "That token is not valid." : error.message };
  }
}

export async function signOut() {
  await call("/session", { method: "DELETE" });
  forget();
}
