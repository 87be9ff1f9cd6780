// Task sets. While one is chosen, the scene shows its task objects in place of the objects.
import { act } from "../model/actions.js";
import { listing, taskSet, taskSets } from "../model/answers.js";
import { callMap, mayWrite } from "../model/map.js";
import { go, state } from "../state.js";
import { html } from "../vendor/preact.js";
import { Choice, ListPager, Progress, Thing, counted, joined, submitting, useDraft } from "./parts.js";

const pathOf = (name) => `tasks/${encodeURIComponent(name)}`;

export function Tasks() {
  const [sets, chosen] = [taskSets.value ?? [], taskSet.value];
  const row = (thing) => html`<${Thing} key=${thing.id} thing=${thing} figure=${html`<em title="Relevance">${thing.confidence.toFixed(2)}</em>`} />`;
  return html`
    <${Choice} label="Task set" value=${state.tasks.value} onChoose=${(tasks) => go({ tasks, id: "" })}
      options=${[["", mayWrite.value ? "A new task set" : "No task set"], ...sets.map(({ name }) => [name, name])]} />
    <${Progress} of=${taskSets} />
    ${mayWrite.value ? html`<${Editor} key=${state.tasks.value} chosen=${chosen} sets=${sets} />` : chosen?.tasks.map((task) => html`<p>${task}</p>`)}
    ${chosen && html`
      <h3>${joined(counted(chosen.task_objects, "task object"), counted(chosen.regions, "region"))}</h3>
      <${Progress} of=${listing} />
      <ol id="things">${listing.value?.things.map(row)}</ol>
      <${ListPager} />
    `}
  `;
}

function Editor({ chosen, sets }) {
  const [name, tasks] = [useDraft(chosen?.name ?? ""), useDraft(chosen?.tasks.join("\n") ?? "")];
  const save = () => act(async () => {
    if (!chosen && sets.some((set) => set.name === name.value)) throw new Error("A task set has that name. Choose it above to change it.");
    await callMap(pathOf(name.value), { method: "PUT", body: { tasks: tasks.value.split("\n") } });
    go({ tasks: name.value, id: "" });
  }, "Grouping, and looking closer at what the tasks name. This can take half a minute.");
  const remove = () => confirm(`Delete the task set “${chosen.name}”? This cannot be undone.`) && act(async () => {
    await callMap(pathOf(chosen.name), { method: "DELETE" });
    go({ tasks: "", id: "" });
  });
  return html`<form onSubmit=${submitting(save)}>
    ${!chosen && html`<input aria-label="Name of the set" placeholder="Name" required pattern="[^\\/]*" title="A name has no /" ...${name} />`}
    <textarea aria-label="Tasks" rows="3" placeholder=${"One task a line:\nclear the table\nwater the plants"} required ...${tasks} />
    <div class="row"><button>Find task objects</button>${chosen && html`<button type="button" onClick=${remove}>Delete</button>`}</div>
  </form>`;
}
