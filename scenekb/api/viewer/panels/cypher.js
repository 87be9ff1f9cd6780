// Read-only Cypher. The nodes of this map that it returns are lit.
import { choose, runCypher } from "../model/actions.js";
import { cypher, named } from "../model/answers.js";
import { isNode, isOf, keepsToOwnMap } from "../model/cypher-ids.js";
import { state } from "../state.js";
import { html, useState } from "../vendor/preact.js";
import { Pager, Progress, counted, joined, submitting, useDraft } from "./parts.js";

const EXAMPLE = "MATCH (a:Object {map: $map})-[:ON]->(b)\nRETURN a, b.label";
const PER_PAGE = 200;

export function Cypher() {
  const query = useDraft(state.cypher.value || EXAMPLE);
  const run = () => runCypher(query.value);
  return html`
    <form onSubmit=${submitting(run)}>
      <textarea aria-label="Query" class="code" rows="4" spellcheck=${false} required ...${query}
        onKeyDown=${({ key, ctrlKey, metaKey }) => key === "Enter" && (ctrlKey || metaKey) && run()} />
      <div class="row top">
        <button title="Ctrl-Enter">Run</button>
        <div id="outcome"><${Progress} of=${cypher} />${cypher.value && html`<${Count} ...${cypher.value} />`}</div>
      </div>
    </form>
    ${cypher.value && html`<${Rows} ...${cypher.value} />`}
  `;
}

function Count({ rows, truncated, ids }) {
  const litCount = Object.keys(named.value ?? {}).length;
  const why = !ids.length && rows.length && !keepsToOwnMap(state.cypher.value) && "nothing is lit, since the rows may be another map's";
  return html`<p class="quiet">${joined(counted(rows.length, "row"), truncated && "more were left out", litCount && `${litCount} lit`, why)}</p>`;
}

function Rows({ columns, rows }) {
  const [page, setPage] = useState(0);
  return html`
    <${Pager} page=${page} size=${PER_PAGE} total=${rows.length} onTurn=${setPage} />
    <div class="wide"><table id="rows">
      <tr>${columns.map((column) => html`<th>${column}</th>`)}</tr>
      ${rows.slice(page * PER_PAGE, (page + 1) * PER_PAGE).map((row) => html`<tr>${row.map((cell) => html`<td>${shown(cell)}</td>`)}</tr>`)}
    </table></div>
  `;
}

const listed = (items, between = ", ") => items.flatMap((item, index) => (index ? [between, item] : [item]));

function shown(value) {
  if (value === null || typeof value !== "object") return String(typeof value === "number" && !Number.isInteger(value) ? +value.toFixed(4) : value);
  if (Array.isArray(value)) return ["[", listed(value.map(shown)), "]"];
  if (isNode(value)) return html`<${Node} ...${value} />`;
  if (value.type && value.start && value.properties) return `-[${value.type}]-`;
  if (value.srid && "x" in value) return ["(", listed([value.x, value.y, value.z].filter(Number.isFinite).map(shown)), ")"];
  if (Array.isArray(value.nodes) && Array.isArray(value.relationships)) {
    return listed(value.nodes.flatMap((node, index) => (index ? [value.relationships[index - 1], node] : [node])).map(shown), " ");
  }
  return ["{", listed(Object.entries(value).map(([key, item]) => [`${key}: `, shown(item)])), "}"];
}

function Node({ labels, properties }) {
  const { id, map, label, task, kind } = properties;
  const text = [kind, label ?? task ?? labels.join(":"), id].filter(Boolean).join(" ");
  if (!isOf({ labels, properties }, state.map.value)) {
    return html`<span title=${labels.join(":")}>${text} ${map !== state.map.value && html`<small>of map ${map}</small>`}</span>`;
  }
  return html`<button class="link" title=${labels.join(":")} onClick=${() => choose(id)}>${text}</button>`;
}
