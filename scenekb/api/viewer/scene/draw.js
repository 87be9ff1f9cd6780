// Keeps the stage as the state says, and turns clicks on it into actions.
import { addPoint, choose, cut, pinned, startFrom, tool } from "../model/actions.js";
import { edits, plan, route, routeTarget, startOn } from "../model/answers.js";
import { floorAt, floorOf, middleOf, overview } from "../model/map.js";
import * as view from "../model/view.js";
import { adjust, numbersIn, state } from "../state.js";
import { computed, effect } from "../vendor/preact.js";
import { Labels } from "./labels.js";
import { groundOn, thingOn } from "./picking.js";
import { band, colorOf, network, onTop, solids } from "./shapes.js";
import { Stage } from "./stage.js";
import { drawSurfaces } from "./surfaces.js";

const [LIT, SELECTED, PLACE, DOT] = ["#ffd24a", "#5ad7ff", "#5ad7ff", "#8f9bb0"];
const CHANGE_COLORS = { added: "#6fe08a", removed: "#ff6b61" };
const AREA_COLORS = { keep_out: "#ff4d40", block: "#ff9f43", clear: "#6fe08a" };
const CLICK_PX = 4;

const shown = (layer, things) => (view.layers.value.has(layer) && things) || [];
const things = computed(() => shown("objects", view.inView.value?.things));
const rooms = computed(() => shown("rooms", view.inView.value?.rooms));
const selected = computed(() => [view.selected.value].filter((node) => node && view.isOnShownFloor(node)));
const isHere = ([, , z]) => !view.floor.value || floorAt(z)?.id === view.floor.value.id;

// An answer gives only a box. Where the map has the thing in that very box, its outline is known too.
const lit = computed(() => {
  const { things = [], rooms = [] } = view.inView.value ?? {};
  const known = new Map([...things, ...rooms].map((thing) => [`${thing.id} ${thing.box.min}`, thing]));
  return view.lit.value.filter(view.isOnShownFloor).map((thing) => ({ ...known.get(`${thing.id} ${thing.box.min}`), ...thing }));
});

export function drawScene(container) {
  let stage;
  try {
    stage = new Stage(container.querySelector("canvas"));
  } catch {
    view.canDraw.value = false;
    return;
  }
  const labels = new Labels(stage, container.querySelector("#labels"));
  stage.onDrawn = () => labels.place();
  followCamera(stage, container);
  drawSurfaces(stage);
  for (const [name, drawn] of Object.entries(LAYERS)) effect(() => stage.show(name, drawn()));
  effect(() => labels.show(wantedLabels()));
  onClick(stage.canvas, (event) => click(event, stage, labels));
}

function followCamera(stage, container) {
  new ResizeObserver(() => {
    const coveredByCard = parseFloat(getComputedStyle(container).getPropertyValue("--covered-by-card"));
    view.stageSize.value = { width: container.clientWidth || 1, height: container.clientHeight || 1, coveredByCard };
    stage.resize(view.stageSize.value);
  }).observe(container);
  effect(() => view.camera.value && stage.look(view.camera.value, view.isPlanView.value));
  stage.onMoved = (moved) => adjust(pinned(moved));
}

const hasSurfaces = computed(() => Boolean(view.surfaceBlocks.value?.blocks.length));

const LAYERS = {
  things: () => (hasSurfaces.value ? solids(things.value, colorOf, 0.02, 0.55) : solids(things.value, colorOf, 0.2)),
  rooms: () => solids(rooms.value, colorOf, hasSurfaces.value ? 0.08 : 0.2),
  dots: () => network(shown("objects", view.inView.value?.dots), [], DOT, { dotPx: 2 }),
  places: () => network(shown("places", view.inView.value?.places), shown("places", view.inView.value?.ways), PLACE, { lift: 0.05 }),
  relations: () => onTop(network([], shown("relations", view.inView.value?.supports), "#fff")),
  selected: () => onTop(solids(selected.value, () => SELECTED, 0.16)),

  lit() {
    const moves = lit.value.filter(({ from_box }) => from_box);
    const others = lit.value.filter(({ id, time }) => time || id !== view.selected.value?.id);
    return onTop([
      ...solids(others, ({ kind }) => CHANGE_COLORS[kind] ?? LIT, 0.25),
      ...solids(moves.map(({ from_box }) => ({ box: from_box })), () => DOT, 0.15),
      ...network([], moves.map(({ from_box, box }) => [from_box, box].map(middleOf)), LIT),
    ]);
  },

  areas() {
    const areas = (edits.value ?? []).filter(({ kind, z }) => kind === "area" && isHere([0, 0, z]));
    const flat = areas.map((area) => ({ ...area, box: { min: [0, 0, area.z], max: [0, 0, area.z] } }));
    return onTop(solids(flat, ({ action }) => AREA_COLORS[action], 0.35));
  },

  routes() {
    const width = Math.max(0.05, (view.region.value?.radius_m ?? 0) / 300);
    const start = plan.value?.request.start ?? (route.value ? startOn(floorOf(routeTarget.value)) : numbersIn(state.start.value, 3));
    const paths = view.routes.value.flatMap(({ waypoints }) => band(waypoints.filter(isHere), LIT, width));
    return [...paths, ...band(start && isHere(start) ? [start] : [], "#fff", width * 1.2)];
  },

  tool() {
    const points = tool.value?.points ?? [];
    const links = tool.value?.isOutline ? points.map((point, index) => [point, points.at(index - 1)]) : [];
    return onTop(network(points, links, "#ff4d40", { dotPx: 9 }));
  },

  cut() {
    if (!cut.value || !view.selected.value) return [];
    const [{ min, max }, axis] = [view.selected.value.box, "xyz".indexOf(cut.value.axis)];
    const box = { min: min.with(axis, min[axis] + cut.value.share * (max[axis] - min[axis])), max };
    return onTop(solids([{ box }], () => "#ff6bd6", 0.3));
  },
};

function wantedLabels() {
  const over = (style) => ({ id, name, label, task, box, outline, position }) => (
    { id, style, text: name ?? task ?? label, position: outline ? position : middleOf(box).with(2, box.max[2]) }
  );
  const size = ({ box: { min, max } }) => max[0] - min[0] + max[1] - min[1] + max[2] - min[2];
  const steps = (plan.value?.steps ?? []).map(({ goal, target }, index) => (
    { id: target.id, style: "step", text: `${index + 1}`, position: goal?.position }
  ));
  const standsOut = new Set([...selected.value, ...lit.value].map(({ id }) => id));
  const plain = (all, style) => shown("labels", all)
    .filter(({ id }) => !standsOut.has(id))
    .map((thing) => ({ ...over(style)(thing), size: size(thing) }))
    .sort((a, b) => b.size - a.size);
  return [
    ...selected.value.map(over("selected")),
    ...lit.value.map(over("lit")),
    ...steps.filter(({ position }) => position && isHere(position)),
    ...plain(rooms.value, "room"),
    ...plain(things.value, ""),
  ];
}

// A drag ends in a click event too.
function onClick(canvas, handler) {
  let pressed;
  canvas.addEventListener("pointerdown", (event) => (pressed = event));
  canvas.addEventListener("click", (event) => {
    if (overview.value && Math.hypot(event.clientX - pressed.clientX, event.clientY - pressed.clientY) <= CLICK_PX) handler(event);
  });
}

function click(event, stage, labels) {
  const caster = stage.rayThrough(event.offsetX, event.offsetY);
  if (tool.value?.onPoints || event.shiftKey) {
    const point = groundOn(caster, (view.floor.value ?? overview.value.floors[0])?.z ?? 0);
    if (point) (tool.value?.onPoints ? addPoint : startFrom)(point);
    return;
  }
  const solid = [...selected.value, ...lit.value, ...things.value].filter(({ outline }) => !outline);
  const under = () => (tool.value?.wantsRoom ? undefined : thingOn(caster, solid, stage.drawnIn("surfaces"))) ?? thingOn(caster, rooms.value);
  const labelled = labels.idAt(event.offsetX, event.offsetY);
  const isWanted = !tool.value?.wantsRoom || rooms.value.some(({ id }) => id === labelled);
  choose((isWanted && labelled) || (under()?.id ?? ""), pinned());
}
