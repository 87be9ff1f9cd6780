// What is lit, and so which floor is shown, where the camera is, and what must be loaded for it.
import { numbersIn, state } from "../state.js";
import { computed, signal } from "../vendor/preact.js";
import { answer, card, changes, cypher, keyOfChange, listing, named, plan, route, taskSet } from "./answers.js";
import { framing } from "./framing.js";
import { floorAt, floorOf, ofMap, overview } from "./map.js";
import { unlessSame } from "./resource.js";

export const MOST_DRAWN = 1000;

export const canDraw = signal(true); // until WebGL has failed to start
export const stageSize = signal({ width: 1, height: 1, coveredByCard: 0 }); // in CSS pixels
export const isPlanView = computed(() => state.view.value === "plan");
export const layers = computed(() => new Set(state.layers.value.split(",")));
export const selected = computed(() => card.value?.node);

const chosenChange = computed(() => changes.value?.changes.find((each) => keyOfChange(each) === state.change.value));

// The things that the open tab is about. Each has an id, a label and a box.
export const lit = computed(() => {
  if (chosenChange.value) return [chosenChange.value];
  if (changes.value) return changes.value.changes.filter(({ kind }) => kind !== "first_seen");
  return answer.value?.matches ?? Object.values(named.value ?? {});
});

export const routes = computed(() =>
  [route.value, ...(plan.value?.steps.map((step) => step.route) ?? [])].filter((each) => each?.waypoints.length),
);

// Points that must be on screen; none for the whole map; null while that is not known yet.
const subject = computed(() => {
  if (state.camera.value === "map") return [];
  if ([card, answer, route, changes, plan, cypher, named].some((each) => each.isLoading)) return null;
  if (listing.isLoading && listing.value) return null;
  const things = selected.value && !chosenChange.value ? [selected.value] : lit.value;
  const boxes = things.flatMap(({ box, from_box }) => (from_box ? [box, from_box] : [box]));
  return [...boxes.flatMap(({ min, max }) => [min, max]), ...routes.value.flatMap((each) => each.waypoints)];
});

// Holds its last value while the next is not known, so that the view moves once.
function steady(compute) {
  let last;
  return computed(() => {
    const next = compute();
    return (last = next === null ? last : unlessSame(last, next));
  });
}

// Undefined for all floors.
export const floor = steady(() => {
  const floors = overview.value?.floors ?? [];
  if (floors.length < 2) return floors[0];
  if (state.floor.value) return floors.find(({ id }) => id === state.floor.value);
  if (!subject.value) return null;
  const touched = new Set(subject.value.map(([, , z]) => floorAt(z)));
  // From above, one floor hides another.
  return touched.size === 1 ? [...touched][0] : isPlanView.value ? ([...touched][0] ?? floors[0]) : undefined;
});

export const isOnShownFloor = (thing) => !floor.value || floorOf(thing)?.id === floor.value.id;

// The point looked at, the metres from the screen's bottom to its top there, and two angles in radians.
export const camera = steady(() => {
  const [given, bounds] = [numbersIn(state.camera.value, 6), overview.value?.bounds];
  if (given?.[3] > 0) return { target: given.slice(0, 3), span: given[3], azimuth: given[4], elevation: given[5] };
  if (!bounds) return undefined;
  if (!subject.value) return null;
  const { width, height, coveredByCard } = stageSize.value;
  const screen = { width, height, covered: selected.value ? coveredByCard : 0 };
  if (!subject.value.length) return framing([bounds.min, bounds.max], screen, isPlanView.value);
  // What stands by a wall has been seen only from its room.
  return framing(subject.value, screen, isPlanView.value, routes.value.length ? undefined : card.value?.room?.position);
});

// A disc that covers the screen, in steps, so that a small move loads nothing.
export const region = steady(() => {
  if (!camera.value) return undefined;
  const [{ target, span }, { width, height }] = [camera.value, stageSize.value];
  const radius_m = Math.min(2 ** Math.ceil(Math.log2(span * Math.max(width / height, 1) + 4)), 2 ** 25);
  const [x, y] = target.map((value) => (Math.round((value / radius_m) * 16) * radius_m) / 16);
  return { x, y, radius_m };
});

export const pastTime = computed(() => (state.tab.value === "changes" ? state.at.value : ""));

export const inView = ofMap(
  () => {
    const isSmall = Math.max(overview.value.objects, overview.value.rooms) <= MOST_DRAWN && !layers.value.has("places");
    if (!isSmall && !region.value) return null;
    return {
      ...(!isSmall && region.value),
      low_z: floor.value?.low_z,
      high_z: floor.value?.high_z,
      limit: MOST_DRAWN,
      tasks: taskSet.value?.name,
      at: pastTime.value,
      places: layers.value.has("places"),
    };
  },
  (query, call) => call("in-view", { query }),
  { standsIn: (old, now) => old.tasks === now.tasks && old.low_z === now.low_z && old.high_z === now.high_z },
);

export const surfaceBlocks = ofMap(
  () => layers.value.has("surfaces"),
  (_, call) => call("surfaces"),
);
