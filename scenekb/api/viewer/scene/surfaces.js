// Keeps the blocks of surface that are in view on the stage, each at the detail that its distance needs.
import { pause } from "../api.js";
import { callMap, overview } from "../model/map.js";
import { camera, floor, layers, region, stageSize, surfaceBlocks } from "../model/view.js";
import { computed, effect } from "../vendor/preact.js";
import { discs } from "./discs.js";

const MOST_BLOCKS = 200;
const PIXELS_PER_DISC = 2.5;
const COARSEST_M = 0.32;
const CUT_M = 1.5;
const RETRY_MS = 2000;
const DRAW_EVERY_MS = 500;

const heights = computed(() => {
  const top = floor.value ?? overview.value?.floors.at(-1);
  const high = layers.value.has("cut") && top ? top.z + CUT_M : (floor.value?.high_z ?? 1e7);
  return [floor.value?.low_z ?? -1e7, high];
});

// By a key that no other map's block has, the nearest first.
const wanted = computed(() => {
  if (!surfaceBlocks.value || !camera.value) return new Map();
  const { blocks, side_m, spacing_m } = surfaceBlocks.value;
  const [{ target, span }, [low, high]] = [camera.value, heights.value];
  const near = blocks
    .filter(({ corner }) => corner[2] < high && corner[2] + side_m > low)
    .map((block) => ({ ...block, away: Math.hypot(...[0, 1].map((axis) => block.corner[axis] + side_m / 2 - target[axis])) }))
    .filter(({ away }) => away < region.value.radius_m + side_m)
    .sort((a, b) => a.away - b.away);
  const spacingAt = (away) => {
    const fine = (PIXELS_PER_DISC * Math.max(span, away)) / stageSize.value.height;
    return Math.min(spacing_m * 2 ** Math.max(0, Math.floor(Math.log2(fine / spacing_m))), COARSEST_M);
  };
  const entry = (block) => [`${overview.value.uid} ${block.index}`, { ...block, spacing: spacingAt(block.away) }];
  return new Map(near.slice(0, MOST_BLOCKS).map(entry));
});

export function drawSurfaces(stage) {
  const held = new Map();
  let [isLoading, drawnAt] = [false, 0];

  function show() {
    for (const key of held.keys()) if (!wanted.peek().has(key)) held.delete(key);
    stage.show("surfaces", [...held.values()].map(({ drawn }) => drawn));
    drawnAt = performance.now();
  }

  // Holes are filled first, and then the block that has waited longest.
  function next() {
    const isOld = (own, { version, spacing }) => own.version !== version || own.spacing > spacing || own.spacing < spacing / 2;
    const keys = [...wanted.peek().keys()].filter((key) => !held.has(key));
    return keys[0] ?? [...held.keys()].find((key) => wanted.peek().has(key) && isOld(held.get(key), wanted.peek().get(key)));
  }

  async function load(key) {
    const { index: [i, j, k], corner, version, spacing } = wanted.peek().get(key);
    const buffer = await callMap("surface", { query: { i, j, k, spacing_m: spacing }, as: "arrayBuffer" });
    held.delete(key);
    held.set(key, { version, spacing, drawn: discs(buffer, corner, spacing, () => heights.peek()) });
    if (performance.now() - drawnAt > DRAW_EVERY_MS) show();
  }

  async function catchUp() {
    stage.canvas.ariaBusy = isLoading = true;
    // Whatever makes a block fail makes the overview fail too, which says so.
    for (let key; (key = next()); ) await load(key).catch(() => pause(RETRY_MS));
    show();
    stage.canvas.ariaBusy = isLoading = false;
  }

  effect(() => {
    void [wanted.value, heights.value];
    show();
    if (!isLoading) queueMicrotask(catchUp);
    isLoading = true;
  });
}
