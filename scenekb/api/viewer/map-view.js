// Draws one live map on the stage, as the switches say.
import * as shapes from "./shapes.js";
import { boxOf } from "./stage.js";
import * as T from "./vendor/three.js";

const CEILING_CUT_M = 1.4;
const MOST_POINTS = 1_500_000;

export class MapView {
  floor = "";
  taskSet = "";
  past = null; // the objects of an earlier time
  start = null; // of routes
  #origin = null;
  #lit = [];
  #shown = { things: [], rooms: [] };
  #cells = new Set();
  #loadingPoints = false;

  constructor(map, stage) {
    Object.assign(this, { map, stage });
    for (const name of ["cloud", "things", "rooms", "places", "relations", "lit", "route"]) stage.show(name, []);
    stage.label([]);
  }

  get floors() {
    return this.map.of("Floor").sort((a, b) => a.position[2] - b.position[2]);
  }

  // The heights between which things belong to the chosen floor, and the height of the floor to stand on.
  get #band() {
    const heights = this.floors.map((floor) => floor.position[2]);
    const index = this.floors.findIndex((floor) => floor.id === this.floor);
    if (index < 0) return { low: -Infinity, high: Infinity, top: heights.at(-1), ground: heights[0] ?? 0 };
    return { low: heights[index] - 0.3, high: (heights[index + 1] ?? Infinity) - 0.3, top: heights[index], ground: heights[index] };
  }

  draw() {
    const { map, stage } = this;
    const { low, high, top } = this.#band;
    const here = (node) => {
      const z = node.box ? (node.box.min[2] + node.box.max[2]) / 2 : node.position[2];
      return z >= low && z < high;
    };
    const ofTasks = map.of("TaskObject").filter((node) => node.task_set === this.taskSet);
    const things = (this.past ?? (this.taskSet ? ofTasks : map.of("Object"))).filter(here);
    const [rooms, places] = [map.of("Room").filter(here), map.of("Place").filter(here)];
    if (!this.#origin && !this.#frame(things, places)) return;
    const relations = this.past || this.taskSet ? [] : map.links(["ON", "IN"]).filter(([thing]) => here(thing));
    const ways = map.links(["CONNECTS"]).filter(([place]) => place.node_kind === "Place" && here(place));
    stage.show("things", shapes.prisms(this.#origin, things, null, 0.2));
    stage.show("rooms", shapes.rooms(this.#origin, rooms));
    stage.show("places", shapes.network(this.#origin, places, ways, "#5ad7ff", 0.05));
    stage.show("relations", shapes.network(this.#origin, [], relations, "#ffffff"));
    stage.cutCloud(low, (top ?? Infinity) + CEILING_CUT_M);
    this.#shown = { things, rooms };
    this.light(this.#lit);
  }

  #frame(things, places) {
    const bounds = new T.Box3();
    for (const thing of things) bounds.union(boxOf(thing));
    for (const place of places) bounds.expandByPoint(new T.Vector3(...place.position));
    if (bounds.isEmpty()) return false;
    this.#origin = bounds.getCenter(new T.Vector3());
    this.stage.frame(bounds);
    return true;
  }

  light(things) {
    if (!this.#origin) return;
    this.#lit = things;
    this.stage.show("lit", shapes.prisms(this.#origin, things, shapes.ACCENT, 0.55));
    const above = (style, layer) => ({ label, task, box: { min, max } }) => (
      { text: label ?? task, position: [(min[0] + max[0]) / 2, (min[1] + max[1]) / 2, max[2]], style, layer }
    );
    const size = ({ box: { min, max } }) => max[0] - min[0] + max[1] - min[1] + max[2] - min[2];
    this.stage.label([
      ...things.map(above("lit", "lit")),
      ...this.#shown.rooms.map(({ label, position }) => ({ text: label, position, style: "room", layer: "rooms" })),
      ...this.#shown.things.toSorted((a, b) => size(b) - size(a)).map(above("", "things")),
    ]);
  }

  showRoute(waypoints) {
    if (this.#origin) this.stage.show("route", shapes.route(this.#origin, waypoints));
  }

  // Until the user says where the robot is, routes start from the most open place.
  get routeStart() {
    const { low, high } = this.#band;
    const places = this.map.of("Place").filter(({ position }) => position[2] >= low && position[2] < high);
    return this.start ?? places.sort((a, b) => b.clearance_m - a.clearance_m)[0]?.position;
  }

  groundUnder(event) {
    const ground = new T.Plane(new T.Vector3(0, 0, 1), -this.#band.ground);
    return this.stage.ray(event).intersectPlane(ground, new T.Vector3())?.toArray();
  }

  // The smallest, since a mug's box lies within its table's or behind it.
  thingUnder(event) {
    const ray = this.stage.ray(event);
    const reach = (thing) => boxOf(thing).getSize(new T.Vector3()).length();
    return this.#shown.things.filter((thing) => ray.intersectsBox(boxOf(thing))).sort((a, b) => reach(a) - reach(b))[0];
  }

  async loadPoints() {
    if (this.#loadingPoints || !this.#origin || this.#cells.size > MOST_POINTS) return;
    this.#loadingPoints = true;
    try {
      for await (const data of this.map.newPoints()) {
        this.stage.addCloud(shapes.cloud(this.#origin, data, this.#cells));
        if (this.#cells.size > MOST_POINTS) break;
      }
    } finally {
      this.#loadingPoints = false;
    }
  }
}
