// The edits in force, each of which can be undone, and the drawing of keep-outs.
import { edit, takeUp, undo } from "../model/actions.js";
import { edits } from "../model/answers.js";
import { mayWrite, overview } from "../model/map.js";
import { html, useState } from "../vendor/preact.js";
import { Pager, Progress, counted } from "./parts.js";

const PER_PAGE = 100;

const drawKeepOut = () =>
  takeUp({
    prompt: "Click the corners of the keep-out on the floor.",
    least: 3,
    isOutline: true,
    onPoints: (points) => edit("areas", { action: "keep_out", outline_xy: points.map(([x, y]) => [x, y]), floor_z: points[0][2] }),
  });

export const ReadOnly = () => html`<p class="quiet">Your token may only read. Correcting a map needs the write role.</p>`;

export function Edits() {
  const [page, setPage] = useState(0);
  const newest = edits.value?.toReversed() ?? [];
  return html`
    ${mayWrite.value ? html`<p class="row quiet">
      <span>Objects and rooms are corrected on their cards.</span>
      <button disabled=${!overview.value.floors.length} title="Robots plan no route through it" onClick=${drawKeepOut}>Draw a keep-out</button>
    </p>` : html`<${ReadOnly} />`}
    <${Progress} of=${edits} />
    ${edits.value && html`<h3>${counted(newest.length, "edit")}</h3>`}
    <ol id="edits">${newest.slice(page * PER_PAGE, (page + 1) * PER_PAGE).map(({ id, summary, lost }) => html`<li key=${id} class="row">
      <span>${summary} <small>${id}${lost.length > 0 && ` · no longer in the map: ${lost.join(", ")}`}</small></span>
      ${mayWrite.value && html`<button onClick=${() => undo(id)}>Undo</button>`}
    </li>`)}</ol>
    <${Pager} page=${page} size=${PER_PAGE} total=${newest.length} onTurn=${setPage} />
  `;
}
