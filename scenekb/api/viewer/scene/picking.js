// What lies under the pointer.
import * as T from "../vendor/three.js";
import { distanceToDiscs } from "./discs.js";
import { solids } from "./shapes.js";

const SLACK_M = 0.05;

const boxOf = ({ box }) => new T.Box3(new T.Vector3(...box.min), new T.Vector3(...box.max));
const volumeOf = (thing) => boxOf(thing).getSize(new T.Vector3()).toArray().reduce((product, side) => product * (side + SLACK_M), 1);

// The smallest thing that holds the surface which is seen there. Where there is none, the first that the ray meets;
// but a thing that lies within that one, as a book does in a shelf, wins over it.
export function thingOn(caster, things, blocks = []) {
  const distanceTo = (thing) => caster.intersectObject(solids([thing], () => "#fff", 1)[0])[0]?.distance;
  const met = things
    .filter((thing) => caster.ray.intersectsBox(boxOf(thing).expandByScalar(SLACK_M)))
    .map((thing) => ({ thing, distance: distanceTo(thing) }))
    .filter(({ distance }) => distance !== undefined)
    .sort((a, b) => a.distance - b.distance)
    .map(({ thing }) => thing);
  const seenAt = Math.min(...blocks.map((block) => distanceToDiscs(caster.ray, block)));
  const seen = caster.ray.at(seenAt, new T.Vector3());
  const around = seenAt < Infinity ? met.filter((thing) => boxOf(thing).expandByScalar(SLACK_M / 2).containsPoint(seen)) : [];
  if (around.length) return around.sort((a, b) => volumeOf(a) - volumeOf(b))[0];
  const holds = (outer, inner) => boxOf(outer).expandByScalar(SLACK_M).containsBox(boxOf(inner));
  return met.reduce((first, later) => (holds(first, later) && !holds(later, first) ? later : first), met[0]);
}

export function groundOn(caster, z) {
  return caster.ray.intersectPlane(new T.Plane(new T.Vector3(0, 0, 1), -z), new T.Vector3())?.toArray();
}
