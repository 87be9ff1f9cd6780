// All that the map knows of one object, room or other node.
import { choose, pinned } from "../model/actions.js";
import { card, listing } from "../model/answers.js";
import { floorOf, mayWrite, middleOf, ofMap, overview } from "../model/map.js";
import { REFRAME, go, state } from "../state.js";
import { html, useState } from "../vendor/preact.js";
import { BeforeAndAfter, kindOf } from "./changes.js";
import { CorrectObject, CorrectRoom } from "./corrections.js";
import { ReadOnly } from "./edits.js";
import { Progress, Sureness, Thing, joined, timeOf } from "./parts.js";
import { Views } from "./views.js";

// By the edge's type: as said of the card's node when it is the source, and when it is the target.
const WORDS = {
  ON: ["It is on", "On it"],
  IN: ["It is in", "In it"],
  ABOVE: ["It is above", "Above it"],
  UNDER: ["It is under", "Under it"],
  BESIDE: ["Beside it"], // stored both ways
  PART_OF: ["It is part of", "Its parts"],
  OVERLAPS: ["Its objects"],
};
const FATES = { removed: "It was found to be gone.", withdrawn: "It was dismissed, or taken for no object after all." };

const isGone = () => card.error?.status === 404;

const timeline = ofMap(
  () => (card.value?.node.kind === "Object" || isGone()) && state.id.value,
  (id, call) => call("timeline", { query: { id } }),
);

export function Card() {
  const node = card.value?.node;
  return html`<aside id="card" class="box">
    <header class="row">
      <h2>${node ? (node.name ?? node.label) : (timeline.value?.label ?? (isGone() && state.id.value))}</h2>
      <${NextButton} />
      <button class="link" aria-label="Close the card" onClick=${() => go({ id: "", ...pinned() })}>✕</button>
    </header>
    ${isGone() ? html`<p>It is not in the map now. ${FATES[timeline.value?.status]}</p>` : html`<${Progress} of=${card} />`}
    ${node && html`<${Known} ...${card.value} />`}
    ${timeline.value && html`<${History} ...${timeline.value} />`}
  </aside>`;
}

// A corrected object leaves the head of the list, and so the next to check is the first again.
function NextButton() {
  const [passed] = useState(() => new Set());
  const things = (state.tab.value === "objects" && listing.value?.things) || [];
  const index = things.findIndex(({ id }) => id === state.id.value);
  if (index >= 0 && !passed.size) things.slice(0, index + 1).forEach(({ id }) => passed.add(id));
  const next = passed.size > 0 && things.find(({ id }) => !passed.has(id));
  return next && html`<button title="The next in the list" onClick=${() => choose(next.id)}>Next</button>`;
}

function Known({ node, room, related }) {
  const holder = related.find(({ type, outward }) => outward && ["ON", "IN"].includes(type));
  const wordsFor = ({ type, outward }) => WORDS[type][outward ? 0 : 1];
  const groups = Map.groupBy(related.filter((other) => other !== holder && wordsFor(other)), wordsFor);
  const Correct = { Object: CorrectObject, Room: CorrectRoom }[node.kind];
  return html`
    <p class="quiet">${joined(node.name && node.label, node.kind !== "Object" && node.kind, node.id, node.source)}</p>
    <${Views} node=${node} />
    <${Facts} node=${node} room=${room} holder=${holder} />
    ${node.kind === "Room" && html`<button onClick=${() => go({ tab: "objects", room: node.id, words: "", ...REFRAME })}>List its objects</button>`}
    ${Correct && (mayWrite.value ? html`<${Correct} node=${node} />` : html`<${ReadOnly} />`)}
    ${[...groups].map(([words, others]) => html`<h3>${words}</h3><ul>${others.map((other) => html`<${Thing} thing=${other} />`)}</ul>`)}
  `;
}

function Facts({ node, room, holder }) {
  const link = (other) => other && html`<button class="link" onClick=${() => choose(other.id)}>${other.label}</button>`;
  const metres = (values, between) => values.map((value) => value.toFixed(2)).join(between);
  const { min, max } = node.box;
  const facts = [
    ["Confidence", node.confidence !== undefined && html`<${Sureness} share=${node.confidence} />`],
    ["Relevance", node.relevance?.toFixed(2)],
    ["Room", link(room)],
    ["Floor", overview.value.floors.length > 1 && floorOf(node).label],
    ["Holder", node.carried_by ?? link(holder)],
    ["Size", node.area_m2 ? `${node.area_m2} m²` : `${metres(max.map((high, axis) => high - min[axis]), " × ")} m`],
    ["At", metres(middleOf(node.box), ", ")],
    ...Object.entries(node.attributes ?? {}).map(([name, value]) => [name, String(value)]),
  ];
  return html`<dl>${facts.map(([name, value]) => value && html`<dt>${name}</dt><dd>${value}</dd>`)}</dl>`;
}

function History({ changes, last_seen }) {
  const [open, setOpen] = useState();
  if (!changes.length && !last_seen) return null;
  const line = (change) => html`<li>
    ${change.kind === "first_seen" ? kindOf(change) : html`<button class="link" aria-expanded=${open === change.time}
      onClick=${() => setOpen(open === change.time ? undefined : change.time)}>${kindOf(change)}</button>`}
    ${" "}<small>${timeOf(change.time)}</small>
    ${open === change.time && change.kind !== "first_seen" && html`<${BeforeAndAfter} change=${change} />`}
  </li>`;
  return html`<h3>History</h3>
    <ul id="history">${changes.map(line)}${last_seen && html`<li>last seen <small>${timeOf(last_seen)}</small></li>`}</ul>`;
}
