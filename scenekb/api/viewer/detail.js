// The card for one object. Labels are users' text, so everything here is set as text and never as markup.
import { send } from "./api.js";

export function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

export function choice(text, onclick) {
  return element("li", Object.assign(element("button", text), { onclick }));
}

export const timeOf = (time) => new Date(time).toLocaleString("sv");  // year first, and a 24-hour clock

export async function describe(map, thing, select) {
  const parts = [element("h2", thing.label ?? thing.task)];
  const size = thing.box.max.map((high, axis) => (high - thing.box.min[axis]).toFixed(2)).join(" × ");
  parts.push(Object.assign(element("p", `${thing.id} · ${size} m`), { className: "quiet" }));
  if (thing.has_crop) {
    const picture = await (await send(`${map.path}/crop`, { query: { id: thing.id } })).blob();
    const image = Object.assign(element("img"), { src: URL.createObjectURL(picture), alt: "Its best view" });
    image.onload = () => URL.revokeObjectURL(image.src);
    parts.push(image);
  }
  const relations = map.links(["ON", "IN", "ABOVE", "UNDER", "BESIDE", "OVERLAPS"]).flatMap(([source, type, target]) => {
    if (source.id === thing.id) return [choice(`${type.toLowerCase()} ${target.label}`, () => select(target))];
    if (target.id !== thing.id || ["OVERLAPS", "BESIDE"].includes(type)) return [];
    return [choice(`${source.label} ${type.toLowerCase()} it`, () => select(source))];
  });
  if (relations.length) parts.push(element("h3", "Relations"), element("ul", ...relations));
  if (thing.node_kind !== "TaskObject") {
    const { changes, last_seen } = await map.call("timeline", { query: { id: thing.id } });
    const lines = changes.map(({ kind, time }) => `${kind.replace("_", " ")} ${timeOf(time)}`);
    if (last_seen) lines.push(`last seen ${timeOf(last_seen)}`);
    if (lines.length) parts.push(element("h3", "History"), element("ul", ...lines.map((line) => element("li", line))));
  }
  return parts;
}
