// What the service says to each thing that the state asks.
import { access } from "../session.js";
import { numbersIn, state } from "../state.js";
import { computed, effect, signal } from "../vendor/preact.js";
import { idsIn } from "./cypher-ids.js";
import { floorOf, ofMap, overview } from "./map.js";

export const PAGE = 100;
export const MOST_MATCHES = 1000;
const MOST_LOOKED_UP = 2000;
const PLAN_POLL_MS = 300;

// What an address cannot or need not hold.
export const picture = signal(null); // a file to search by, in place of a question
export const attempt = signal(0); // rises to ask the same again
export const matchLimit = signal(PAGE);
export const listPage = signal(0);

const on = (tab) => state.tab.value === tab;
const always = () => true;

effect(() => {
  void [state.map.value, state.q.value];
  matchLimit.value = PAGE;
  if (state.q.value) picture.value = null;
});
effect(() => {
  void [state.map.value, access.value.isOut];
  picture.value = null;
});
effect(() => {
  void [state.map.value, state.tab.value, state.words.value, state.room.value, state.order.value, state.tasks.value];
  listPage.value = 0;
});

// `ask` lists ten. The typed query that it became lists more, and follows the map with no further call to an LLM.
async function answerInWords({ text, limit }, call, earlier) {
  if (earlier && !earlier.query && earlier.unused.length) return earlier;
  const asked = earlier?.query ? earlier : await call("ask", { body: { text, look: false } });
  if (!asked.query || (asked !== earlier && asked.matches.length < (asked.query.limit ?? 10))) return asked;
  return { ...(await call("query", { body: { ...asked.query, limit } })), unused: asked.unused };
}

// A closer look writes to the map, so it is an action. Opening an address only shows what earlier ones found.
function answerTo({ text, by, limit }, call, earlier) {
  if (!text) return call("find-image", { body: picture.peek(), query: { limit } });
  if (by === "looks") return call("find", { body: { text, limit, look: false } });
  return answerInWords({ text, limit }, call, earlier);
}

export const answer = ofMap(
  () => on("ask") && (state.q.value || picture.value)
    && { text: state.q.value, by: state.by.value, limit: matchLimit.value, attempt: attempt.value },
  answerTo,
  { standsIn: (old, now) => old.text === now.text && old.by === now.by && old.attempt === now.attempt },
);

export const card = ofMap(
  () => state.id.value,
  (id, call) => call("card", { query: { id } }),
);

// Until the user says where the robot is, it is in the most open place of the floor.
export const startOn = (floor) => numbersIn(state.start.value, 3) ?? floor?.open_place;

export const routeTarget = computed(() => {
  const matches = answer.value?.matches.filter((match) => match.kind !== "floor") ?? [];
  return matches.find((match) => match.id === state.id.value) ?? matches[0];
});

export const route = ofMap(
  () => {
    const target = routeTarget.value;
    const start = target && overview.value.floors.length && startOn(floorOf(target));
    return start && { start, to: target.id, look: false };
  },
  (body, call) => call("route", { body }),
);

export const taskSets = ofMap(
  () => on("tasks"),
  (_, call) => call("tasks"),
);
export const taskSet = computed(() => taskSets.value?.find(({ name }) => name === state.tasks.value));

export const listing = ofMap(
  () => {
    const page = { offset: listPage.value * PAGE, limit: PAGE };
    if (taskSet.value) return { tasks: taskSet.value.name, ...page };
    return on("objects") && { words: state.words.value, room: state.room.value, order: state.order.value, ...page };
  },
  (query, call) => call("listing", { query }),
  { standsIn: (old, now) => old.tasks === now.tasks },
);

// By default, what the latest visit found.
export const since = computed(() => state.since.value || overview.value?.deployments.at(-2) || "");

export const changes = ofMap(
  () => on("changes") && since.value && { since: since.value, until: state.until.value },
  (query, call) => call("changes", { query }),
);
export const keyOfChange = ({ time, id }) => `${time} ${id}`;

export const plan = ofMap(
  () => on("plan") && state.plan.value,
  (id, call) => call(`plans/${encodeURIComponent(id)}`),
  { isLive: false, everyMs: (found) => found?.status === "watching" && PLAN_POLL_MS },
);

export const cypher = ofMap(
  () => on("cypher") && state.cypher.value && { query: state.cypher.value, attempt: attempt.value },
  async ({ query }, call) => {
    const result = await call("cypher", { body: { query } });
    return { ...result, ids: idsIn(result, query, state.map.peek()) };
  },
  { isLive: false },
);

export const edits = ofMap(always, (_, call) => call("edits"));

// The nodes that the open tab names only by id, as they are now.
export const named = ofMap(
  () => {
    const isNarrowed = on("objects") && (state.words.value || state.room.value);
    const things = isNarrowed ? listing.value?.things : plan.value?.matches;
    const ids = cypher.value?.ids ?? things?.map(({ id }) => id);
    return ids?.length && ids.slice(0, MOST_LOOKED_UP);
  },
  (ids, call) => call("lookup", { body: { ids } }),
);
