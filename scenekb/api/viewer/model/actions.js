// What the user can do. Each changes the state or the map, and everything else follows.
import { access } from "../session.js";
import { REFRAME, adjust, go, numbersAsText, state } from "../state.js";
import { batch, effect, signal } from "../vendor/preact.js";
import { answer, attempt, picture, plan, startOn } from "./answers.js";
import { callMap, floorOf, overview } from "./map.js";
import { camera, floor, selected } from "./view.js";

// The outcome of the last action: `text`, and `isError`, `isBusy` or the id of the `edit` that it made.
export const notice = signal(null);

// While set, clicks are its own. It has a `prompt`, and either `onThing(id)` or `onPoints(points)`, which is called
// at Finish once there are `least` of them, or at once when there are `most`.
export const tool = signal(null);

// The part of the selected object that a split would cut off: `axis` and `share`.
export const cut = signal(null);

effect(() => {
  void [state.map.value, state.tab.value, state.id.value];
  tool.value = cut.value = null;
});
effect(() => {
  void [state.map.value, access.value];
  notice.value = null;
});

export async function act(work, text = "Working…") {
  const own = (notice.value = { text, isBusy: true });
  const outcome = await work().catch((error) => ({ text: error.message, isError: true }));
  if (notice.peek() === own) notice.value = outcome ?? null;
  overview.renew();
}

export function edit(kind, body) {
  tool.value = cut.value = null;
  return act(async () => {
    const made = await callMap(`edits/${kind}`, { body });
    return { text: `Done: ${made.summary}.`, edit: made.id };
  });
}

export const undo = (id) =>
  act(async () => ({ text: `Undone: ${(await callMap(`edits/${encodeURIComponent(id)}`, { method: "DELETE" })).summary}.` }));

// The view as it is, for steps that must not move it.
export function pinned(view = camera.peek()) {
  if (!view) return {};
  const hasFloors = overview.value?.floors.length > 1;
  const numbers = [...view.target, view.span, view.azimuth, view.elevation];
  return { camera: numbersAsText(numbers), floor: hasFloors ? (floor.peek()?.id ?? "all") : "" };
}

// From a list, the view goes to it. From the scene, it is in view already.
export function choose(id, view = REFRAME) {
  if (!tool.peek()?.onThing) go({ id, change: "", ...view });
  else if (id) tool.peek().onThing(id);
}

// Points are clicked on one floor, so one must be shown.
export function takeUp(chosen) {
  batch(() => {
    adjust(pinned());
    const likeliest = selected.peek() ? floorOf(selected.peek()) : overview.value.floors[0];
    if (chosen.onPoints && !floor.peek() && likeliest) adjust({ floor: likeliest.id });
    tool.value = { points: [], ...chosen };
    notice.value = null;
  });
}

export function addPoint(point) {
  tool.value = { ...tool.peek(), points: [...tool.peek().points, point] };
  if (tool.peek().points.length === tool.peek().most) finishTool();
}

export function finishTool() {
  const { onPoints, points } = tool.peek();
  tool.value = null;
  onPoints(points);
}

export function ask(text, file = null) {
  batch(() => {
    go({ tab: "ask", q: text, by: "", id: "", ...REFRAME });
    picture.value = file;
    attempt.value++;
  });
}

// It takes seconds, and by then the user may have asked something else.
export function lookCloser(text) {
  const subject = () => JSON.stringify([state.map.peek(), state.tab.peek(), attempt.peek()]);
  const asked = subject();
  return act(async () => {
    await callMap("find", { body: { text, limit: 1 } });
    if (subject() === asked) go({ q: text, by: "looks", id: "", ...REFRAME });
    answer.renew();
  }, "Looking closer at the stored pictures. This takes some seconds.");
}

export function runCypher(query) {
  batch(() => {
    go({ cypher: query, id: "", ...REFRAME });
    attempt.value++;
  });
}

export const makePlan = (text) =>
  act(async () => {
    const [map, start] = [state.map.peek(), startOn(floor.peek() ?? overview.value.floors[0])];
    const made = await callMap("plans", { body: { text, start, inspect: false } });
    if (map === state.map.peek()) go({ plan: made.id, id: "", ...REFRAME });
  });

export function startFrom(point) {
  go({ start: numbersAsText(point), ...pinned() });
  if (plan.value) makePlan(plan.value.request.text);
}

export const pickStart = () =>
  takeUp({ prompt: "Click where the robot is.", most: 1, onPoints: ([point]) => startFrom(point) });
