// Wires the page's controls to the map that is open.
import { Refused, mapNames } from "./api.js";
import { choice, describe, element, timeOf } from "./detail.js";
import { LiveMap } from "./live-map.js";
import { MapView } from "./map-view.js";
import { Stage } from "./stage.js";

const $ = (id) => document.getElementById(id);
const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));
const stage = new Stage($("stage"), $("labels"));
let map, view;

function report(error) {
  if (error.name === "AbortError") return;
  if (!(error instanceof Refused)) return void ($("error").textContent = error.message);
  $("login-error").textContent = sessionStorage.token ? "That token is not valid." : "";
  map?.close();
  $("login").showModal();
}

const guarded = (handler) => async (event) => {
  if (event?.type === "submit") event.preventDefault();
  $("error").textContent = "";
  await Promise.resolve(event).then(handler).catch(report);
};

function offer(select, options) {
  const chosen = select.value;
  select.replaceChildren(...options.map(([value, text]) => new Option(text, value, false, value === chosen)));
  select.hidden = select !== $("map") && options.length < 2;
}

async function listMaps() {
  const names = await mapNames();
  offer($("map"), names.map((name) => [name, name]));
  if (!names.length) return void ($("summary").textContent = "There are no maps yet. Try: scenekb demo");
  const wanted = new URLSearchParams(location.hash.slice(1)).get("map");
  if (names.includes(wanted)) $("map").value = wanted;
  follow();
}

async function follow() {
  map?.close();
  const own = (map = new LiveMap($("map").value));
  view = new MapView(map, stage);
  history.replaceState(null, "", `#${new URLSearchParams({ map: $("map").value })}`);
  for (const id of ["summary", "answer", "matches", "rows", "tasks", "floor"]) $(id).replaceChildren();
  [$("detail").hidden, $("time").value, $("when").textContent] = [true, $("time").max, "now"];
  while (!own.closed) {
    try {
      if (await own.advance()) refresh();
    } catch (error) {
      report(error);
      await pause(2000);
    }
  }
}

function refresh() {
  const taskSets = new Set(map.of("TaskObject").map((node) => node.task_set));
  offer($("tasks"), [["", "All objects"], ...[...taskSets].map((name) => [name, `Tasks: ${name}`])]);
  offer($("floor"), [["", "All floors"], ...view.floors.map((floor) => [floor.id, floor.label])]);
  redraw();
  $("summary").textContent = `${map.of("Object").length} objects · ${map.of("Room").length} rooms · revision ${map.revision}`;
  view.loadPoints().catch(report);
}

function redraw() {
  [view.taskSet, view.floor] = [$("tasks").value, $("floor").value];
  view.draw();
}

async function select(thing) {
  view.light(thing ? [thing] : []);
  if (thing) $("detail").replaceChildren(...(await describe(map, thing, (other) => guarded(select)(other))));
  $("detail").hidden = !thing;
}

async function routeTo(thing) {
  view.showRoute([]);
  const start = view.routeStart;
  if (!start || !thing || !map.nodes.has(thing.id)) return "";
  const route = await map.call("route", { body: { start, to: thing.id } });
  view.showRoute(route.waypoints);
  return route.text;
}

async function ask() {
  const answer = await map.call("ask", { body: { text: $("question").value } });
  const things = answer.matches.map((match) => ({ ...map.nodes.get(match.id), ...match }));
  const line = ({ label, on, inside, room }) =>
    [label, on && `on ${on.label}`, inside && `in ${inside.label}`, room?.label].filter(Boolean).join(" · ");
  const pick = (thing) => guarded(() => Promise.all([select(thing), routeTo(thing)]));
  $("matches").replaceChildren(...things.map((thing) => choice(line(thing), pick(thing))));
  view.light(things);
  $("answer").textContent = `${answer.text} ${await routeTo(things[0])}`;
}

async function runCypher() {
  const { columns, rows } = await map.call("cypher", { body: { query: $("query").value } });
  const row = (tag, cells) => element("tr", ...cells.map((cell) => element(tag, typeof cell === "string" ? cell : JSON.stringify(cell))));
  $("rows").replaceChildren(row("th", columns), ...rows.slice(0, 200).map((cells) => row("td", cells)));
  view.light([...new Set(rows.flat())].map((cell) => map.nodes.get(cell)).filter((node) => node?.box));
}

// The slider runs from the first sighting to the latest, and its end is the present.
async function travel() {
  const share = $("time").value / $("time").max;
  const times = map.of("Object").flatMap((node) => [node.first_seen, node.last_seen]).filter(Boolean).sort();
  const [first, last] = times.length ? [times[0], times.at(-1)].map(Date.parse) : [Date.now() - 864e5, Date.now()];
  const time = new Date(first + share * (last - first));
  view.past = share < 1 ? (await map.call("past", { query: { at: time.toISOString() } })).objects : null;
  $("when").textContent = view.past ? timeOf(time) : "now";
  redraw();
}

let pressed;
$("stage").onpointerdown = (event) => (pressed = event);
$("stage").onpointerup = guarded((event) => {
  if (!view || Math.hypot(event.clientX - pressed.clientX, event.clientY - pressed.clientY) > 4) return;
  if (!event.shiftKey) return select(view.thingUnder(event));
  view.start = view.groundUnder(event);
  view.showRoute(view.start ? [view.start] : []);
});
$("layers").onchange = () => {
  for (const { name, checked } of $("layers").querySelectorAll("input")) stage.layer(name).visible = checked;
};
$("login").onclose = guarded(() => {
  sessionStorage.token = $("token").value.trim();
  return listMaps();
});
$("map").onchange = follow;
$("tasks").onchange = $("floor").onchange = redraw;
$("time").onchange = guarded(travel);
$("ask").onsubmit = guarded(ask);
$("cypher").onsubmit = guarded(runCypher);
$("layers").onchange();
guarded(listMaps)();
