// The edits on a card.
import { cut, edit, takeUp } from "../model/actions.js";
import { html } from "../vendor/preact.js";
import { Choice, Entry } from "./parts.js";

const AXES = [["x", "along x"], ["y", "along y"], ["z", "in height"]];

export function CorrectObject({ node }) {
  const change = (action, details) => edit("objects", { action, object: node.id, ...details });
  const merge = () => takeUp({
    prompt: `Click what is part of this ${node.label}, in the scene or in a list.`,
    onThing: (other) => change("merge", { others: [other] }),
  });
  const sizes = node.box.max.map((high, axis) => high - node.box.min[axis]);
  const beginCut = () => (cut.value = { axis: "xyz"[sizes.indexOf(Math.max(...sizes))], share: 0.5 });
  return html`
    <h3>Correct it</h3>
    <${Entry} aria-label="Label" placeholder="What it is" required maxlength="300" value=${node.label} button="Relabel"
      onSubmit=${(label) => change("relabel", { label })} />
    <${Entry} aria-label="Name" placeholder="A name for this one" maxlength="300" value=${node.name ?? ""} button="Name"
      onSubmit=${(name) => change("name", { name: name || null })} />
    ${cut.value ? html`<${Cut} onCut=${() => change("split", cut.value)} />` : html`<div class="row even">
      <button onClick=${merge}>Merge…</button>
      <button onClick=${beginCut}>Split…</button>
      <button title="It is no real thing" onClick=${() => change("dismiss")}>Dismiss</button>
    </div>`}
  `;
}

function Cut({ onCut }) {
  const set = (changes) => (cut.value = { ...cut.value, ...changes });
  return html`
    <div class="row">
      <${Choice} label="Axis" value=${cut.value.axis} options=${AXES} onChoose=${(axis) => set({ axis })} />
      <input type="range" aria-label="Where to cut" min="0.02" max="0.98" step="0.01" value=${cut.value.share}
        onInput=${({ target }) => set({ share: +target.value })} />
    </div>
    <div class="row even">
      <button class="primary" onClick=${onCut}>Split here</button>
      <button onClick=${() => (cut.value = null)}>Cancel</button>
    </div>
  `;
}

export function CorrectRoom({ node }) {
  const change = (action, details) => edit("rooms", { action, room: node.id, ...details });
  const merge = () => takeUp({
    prompt: "Click the room to merge with this one.",
    wantsRoom: true,
    onThing: (other) => change("merge", { others: [other] }),
  });
  const split = () => takeUp({
    prompt: "Click the middle of each room that this one should become.",
    least: 2,
    onPoints: (points) => change("split", { points_xy: points.map(([x, y]) => [x, y]) }),
  });
  return html`
    <h3>Correct it</h3>
    <${Entry} aria-label="Room name" required maxlength="300" value=${node.label} button="Rename"
      onSubmit=${(label) => change("rename", { label })} />
    <div class="row even"><button onClick=${merge}>Merge…</button><button onClick=${split}>Split…</button></div>
  `;
}
