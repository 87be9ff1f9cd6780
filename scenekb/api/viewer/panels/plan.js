// A task in plain words, as the planner's steps and their routes.
import { choose, makePlan } from "../model/actions.js";
import { plan } from "../model/answers.js";
import { overview } from "../model/map.js";
import { html } from "../vendor/preact.js";
import { Match, StartButton } from "./ask.js";
import { Entry, Progress } from "./parts.js";

export function Plan() {
  const { request, text, steps = [], unconfirmed = [], look = [], unused = [] } = plan.value ?? {};
  return html`
    <${Entry} aria-label="Task" placeholder="Put the mug on the counter" required maxlength="2000"
      value=${request?.text ?? ""} button="Plan" onSubmit=${makePlan} />
    ${overview.value.floors.length > 0 && html`<p class="row quiet"><span>The plan is only shown. No robot moves.</span><${StartButton} /></p>`}
    <${Progress} of=${plan} />
    <p id="plan" aria-live="polite">${text}</p>
    ${unused.length > 0 && html`<p class="quiet">Not understood: ${unused.join(", ")}</p>`}
    <ol id="steps">${steps.map((step, index) => html`<li><button class="thing" onClick=${() => choose(step.target.id)}>
      <strong>${index + 1}</strong><span><b>${step.text}</b> <small>${step.route?.text}</small></span>
    </button></li>`)}</ol>
    ${unconfirmed.length > 0 && html`<h3>Not confirmed</h3><ol>${unconfirmed.map((match) => html`<${Match} match=${match} />`)}</ol>`}
    ${look.length > 0 && html`<h3>Where to look</h3>${look.map((where) => html`<p>${where.text}</p>`)}`}
  `;
}
