// All that the user has chosen. It lives in the address, so a reload, a shared link and Back give the same page.
// Nothing else is chosen anywhere: the panels and the scene are worked out from this, and change it by `go`.
import { batch, signal } from "./vendor/preact.js";

const DEFAULTS = {
  map: "",
  tab: "objects",
  id: "", // of the node whose card is open
  q: "",
  by: "", // "looks" if `q` is a description for `find`, and not a question
  start: "", // of routes: x,y,z
  words: "",
  room: "",
  order: "doubt",
  since: "",
  until: "",
  change: "", // its time and its object's id
  at: "",
  plan: "",
  tasks: "",
  cypher: "",
  layers: "surfaces,objects,labels,rooms",
  view: "3d",
  floor: "", // an id, "all", or blank for that of what is being looked at
  camera: "", // x,y,z,span,azimuth,elevation; "map"; or blank to frame what is being looked at
};
const WRITE_AFTER_MS = 100; // browsers refuse an address that changes at every turn of a wheel

export const state = Object.fromEntries(Object.entries(DEFAULTS).map(([name, value]) => [name, signal(value)]));
export const REFRAME = { camera: "", floor: "" };
let pendingWrite;

function assign(changes) {
  batch(() => Object.entries(changes).forEach(([name, value]) => (state[name].value = value)));
}

function address() {
  const chosen = Object.entries(state).filter(([name, field]) => field.peek() !== DEFAULTS[name]);
  return `#${new URLSearchParams(chosen.map(([name, field]) => [name, field.peek()]))}`.replaceAll("%2C", ",");
}

function write() {
  clearTimeout(pendingWrite);
  history.replaceState(null, "", address());
}

function read() {
  clearTimeout(pendingWrite);
  const given = new URLSearchParams(location.hash.slice(1));
  assign(Object.fromEntries(Object.entries(DEFAULTS).map(([name, value]) => [name, given.get(name) ?? value])));
}

// A step that Back undoes.
export function go(changes) {
  write();
  const before = address();
  assign(changes);
  if (address() !== before) history.pushState(null, "", address());
}

// Too small to be a step, as a turn of the camera is.
export function adjust(changes) {
  assign(changes);
  clearTimeout(pendingWrite);
  pendingWrite = setTimeout(write, WRITE_AFTER_MS);
}

export function openMap(map) {
  go({ ...DEFAULTS, map, layers: state.layers.peek(), view: state.view.peek() });
}

// Null unless the text is so many numbers, as an address that was typed may not be.
export function numbersIn(text, count) {
  const numbers = text.split(",").map(parseFloat);
  return numbers.length === count && numbers.every((number) => Math.abs(number) <= 1e7) ? numbers : null;
}

export const numbersAsText = (numbers) => numbers.map((number) => +number.toFixed(3)).join();

read();
addEventListener("popstate", read);
