// What lies over the scene: how it is seen, what a tool is waiting for, and how the last action went.
import { finishTool, notice, pinned, tool, undo } from "../model/actions.js";
import { maps, overview } from "../model/map.js";
import { camera, floor, inView, isPlanView, layers, pastTime, stageSize } from "../model/view.js";
import { adjust, go, state } from "../state.js";
import { html } from "../vendor/preact.js";
import { Choice, counted } from "./parts.js";

const LAYERS = {
  surfaces: "Surfaces",
  cut: "Cut at 1.5 m",
  objects: "Objects",
  labels: "Labels",
  rooms: "Rooms",
  places: "Places",
  relations: "On and in",
};

addEventListener("keydown", ({ key }) => {
  if (key !== "Escape") return;
  if (tool.value) tool.value = null;
  else if (state.id.value) go({ id: "", ...pinned() });
});

export function Controls() {
  const { floors } = overview.value;
  const toggle = (name) => adjust({ layers: Object.keys(LAYERS).filter((each) => layers.value.has(each) !== (each === name)).join() });
  const mode = (view, text) => html`<button aria-pressed=${(view === "plan") === isPlanView.value} onClick=${() => go({ view })}>${text}</button>`;
  return html`
    <div id="controls" class="row">
      <span class="switch">${mode("3d", "3D")}${mode("plan", "Plan view")}</span>
      <button onClick=${() => go({ camera: "map", floor: "" })}>Whole map</button>
      ${floors.length > 1 && html`<${Choice} label="Floor" value=${floor.value?.id ?? "all"} onChoose=${(id) => go({ floor: id })}
        options=${[["all", "All floors"], ...floors.map(({ id, label }) => [id, label])]} />`}
      <details><summary>Layers</summary><div class="box">
        ${Object.entries(LAYERS).map(([name, text]) => html`<label>
          <input type="checkbox" checked=${layers.value.has(name)} onChange=${() => toggle(name)} />${text}
        </label>`)}
      </div></details>
    </div>
    <div id="legend" class="quiet">
      ${isPlanView.value && camera.value && html`<${ScaleBar} />`}
      ${pastTime.value && html`<p>The objects as they stood then, among today's surfaces.</p>`}
      ${inView.value?.left_out > 0 && html`<p>${counted(inView.value.left_out, "more object")} as dots. Zoom in to see them.</p>`}
      ${inView.error && !inView.error.isPassing && html`<p class="error">${inView.error.message}</p>`}
    </div>
  `;
}

function ScaleBar() {
  const pixelsPerMetre = stageSize.value.height / camera.value.span;
  const metres = 10 ** Math.floor(Math.log10(250 / pixelsPerMetre));
  return html`<p id="scale" style=${{ width: `${metres * pixelsPerMetre}px` }}>${+metres.toPrecision(1)} m</p>`;
}

export function Messages() {
  const outage = [overview.error, maps.error].find((error) => error?.isPassing);
  const [held, said] = [tool.value, notice.value];
  return html`<div id="messages" aria-live="polite">
    ${outage && html`<p class="box error">${outage.message} Trying again.</p>`}
    ${held && html`<p class="box row">
      <span>${held.prompt}</span>
      ${held.least && html`<button class="primary" disabled=${held.points.length < held.least} onClick=${finishTool}>Finish</button>`}
      <button onClick=${() => (tool.value = null)}>Cancel</button>
    </p>`}
    ${said && html`<p class="box row ${said.isBusy ? "waiting" : ""}">
      <span class=${said.isError ? "error" : ""}>${said.text}</span>
      ${said.edit && html`<button onClick=${() => undo(said.edit)}>Undo</button>`}
      <button class="link" aria-label="Hide the message" onClick=${() => (notice.value = null)}>✕</button>
    </p>`}
  </div>`;
}
