// What changed between two visits, and the objects at any earlier time.
import { changes, keyOfChange, since } from "../model/answers.js";
import { overview } from "../model/map.js";
import { REFRAME, adjust, go, state } from "../state.js";
import { html, useState } from "../vendor/preact.js";
import { Choice, Pager, Picture, Progress, Thing, counted, joined, timeOf } from "./parts.js";

const PER_PAGE = 50;
const STEPS = 1000;

export const kindOf = ({ kind }) => kind.replace("_", " ");

export function Changes() {
  const { deployments, seen } = overview.value;
  const visits = deployments.map((id, index) => [id, `${index + 1}. ${id}`]);
  const choosing = (field) => (visit) => go({ [field]: visit, change: "", id: "", ...REFRAME });
  return html`
    ${since.value ? html`
      <label class="field">After <${Choice} label="Since" value=${since.value} options=${visits} onChoose=${choosing("since")} /></label>
      <label class="field">Up to <${Choice} label="Until" value=${state.until.value} options=${[["", "now"], ...visits]} onChoose=${choosing("until")} /></label>
      <${Progress} of=${changes} />
      ${changes.value && html`<${List} key=${`${since.value} ${state.until.value}`} ...${changes.value} />`}
    ` : html`<p class="quiet">Changes are found between visits, and this map has had ${counted(deployments.length, "visit")}.</p>`}
    ${seen && html`<${TimeSlider} first=${Date.parse(seen[0])} last=${Date.parse(seen[1])} />`}
  `;
}

function List({ changes: all, unchecked }) {
  const [page, setPage] = useState(0);
  const events = all.filter(({ kind }) => kind !== "first_seen");
  const ordered = [...events, ...all.filter(({ kind }) => kind === "first_seen")];
  const row = (change) => {
    const [key, isCurrent] = [keyOfChange(change), keyOfChange(change) === state.change.value];
    return html`
      <${Thing} thing=${change} note=${joined(timeOf(change.time), change.doubtful && "may be a twin's")} isCurrent=${isCurrent}
        figure=${html`<em class=${change.kind}>${kindOf(change)}</em>`}
        onClick=${() => go({ change: isCurrent ? "" : key, id: "", ...REFRAME })} />
      ${isCurrent && html`<li><${BeforeAndAfter} change=${change} /></li>`}
    `;
  };
  return html`
    <p class="quiet">${joined(
      counted(events.length, "change"),
      all.length > events.length && `${all.length - events.length} seen for the first time`,
      unchecked.length && `${unchecked.length} not looked at again`,
    )}</p>
    <ol id="changes">${ordered.slice(page * PER_PAGE, (page + 1) * PER_PAGE).map(row)}</ol>
    <${Pager} page=${page} size=${PER_PAGE} total=${all.length} onTurn=${setPage} />
  `;
}

export function BeforeAndAfter({ change: { id, time, kind } }) {
  const side = (name, caption) => html`<${Picture} path="change-picture" query=${{ id, time, side: name }} caption=${caption} />`;
  return html`<div class="pictures">
    ${kind === "first_seen" ? html`<${Picture} path="crop" query=${{ id }} caption="No camera had looked here before" />` : [side("before", "Before"), side("after", "After")]}
  </div>`;
}

// From the first sighting to the latest. Its end is the present.
function TimeSlider({ first, last }) {
  const at = Date.parse(state.at.value);
  const travel = ({ target }) => {
    const share = target.value / STEPS;
    adjust({ at: share < 1 ? new Date(first + share * (last - first)).toISOString() : "" });
  };
  return html`
    <h3>The objects as of <span id="when">${at ? timeOf(at) : state.at.value || "now"}</span></h3>
    <input type="range" aria-label="Time" max=${STEPS} value=${at ? (STEPS * (at - first)) / (last - first) : STEPS} onInput=${travel} />
  `;
}
