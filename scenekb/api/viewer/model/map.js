// The maps, and the one that is open.
import { access, call } from "../session.js";
import { adjust, state } from "../state.js";
import { computed, effect } from "../vendor/preact.js";
import { Resource, unlessSame } from "./resource.js";

const MAPS_PER_PAGE = 1000;
const whileSeen = (ms) => () => (document.hidden ? 10 * ms : ms);
const pathOf = (name) => `/maps/${encodeURIComponent(name)}`;

async function mapNames(signal) {
  const names = [];
  for (;;) {
    const page = await call("/maps", { query: { after: names.at(-1), limit: MAPS_PER_PAGE }, signal });
    names.push(...page.map((map) => map.name));
    if (page.length < MAPS_PER_PAGE) return names;
  }
}

export const maps = new Resource(
  () => access.value.grant,
  async (_, signal, earlier) => unlessSame(earlier, await mapNames(signal)),
  { everyMs: whileSeen(3000) },
);

// Asked for again and again, since a browser lends a host six connections, and waiting ones would soon hold them all.
export const overview = new Resource(
  () => access.value.grant && state.map.value && { name: state.map.value, grant: access.value.grant },
  async ({ name }, signal, earlier) => unlessSame(earlier, await call(`${pathOf(name)}/overview`, { signal })),
  { everyMs: whileSeen(1000) },
);

export const mayWrite = computed(() => ["write", "admin"].includes(access.value.grant?.role));
export const callMap = (path, options) => call(`${pathOf(state.map.peek())}/${path}`, options);
export const revision = computed(() => overview.value?.revision);

// Something of the open map. It follows the map's revisions unless `isLive` is false, and goes when the map does.
export function ofMap(wish, load, { isLive = true, standsIn = () => false, everyMs } = {}) {
  return new Resource(
    () => {
      const wished = overview.value && wish();
      return wished && { uid: overview.value.uid, wished };
    },
    ({ wished }, signal, earlier) => load(wished, (path, options) => callMap(path, { ...options, signal }), earlier),
    {
      renewOn: isLive ? revision : undefined,
      standsIn: (old, now) => old.uid === now.uid && standsIn(old.wished, now.wished),
      everyMs,
    },
  );
}

export const middleOf = ({ min, max }) => min.map((low, axis) => (low + max[axis]) / 2);
export const floorAt = (z) => overview.value?.floors.find((floor) => z < floor.high_z);
export const floorOf = (thing) => floorAt(middleOf(thing.box)[2]);

effect(() => {
  if (!state.map.value && maps.value?.length) adjust({ map: maps.value[0] });
});
// A map that appears, goes or comes back in reach is a sign that the list is out of date.
computed(() => `${overview.value?.uid} ${overview.error?.message}`).subscribe(() => maps.renew());
document.addEventListener("visibilitychange", () => [maps, overview].forEach((each) => each.renew()));
