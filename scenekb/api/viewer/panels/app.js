// The frame of the page: signing in, the choice of map, the question, and the tabs.
import { act, ask, pinned } from "../model/actions.js";
import { maps, overview } from "../model/map.js";
import { canDraw } from "../model/view.js";
import { access, signIn, signOut } from "../session.js";
import { go, openMap, state } from "../state.js";
import { html } from "../vendor/preact.js";
import { Ask, PictureButton } from "./ask.js";
import { Card } from "./card.js";
import { Changes } from "./changes.js";
import { Controls, Messages } from "./controls.js";
import { Cypher } from "./cypher.js";
import { Edits } from "./edits.js";
import { Objects } from "./objects.js";
import { Choice, Entry, counted, joined } from "./parts.js";
import { Plan } from "./plan.js";
import { Tasks } from "./tasks.js";

const TABS = new Map([
  ["objects", ["Objects", Objects]],
  ["ask", ["Answer", Ask]],
  ["changes", ["Changes", Changes]],
  ["plan", ["Plan", Plan]],
  ["tasks", ["Tasks", Tasks]],
  ["cypher", ["Cypher", Cypher]],
  ["edits", ["Edits", Edits]],
]);

export function App() {
  if (!access.value.grant) return html`<${SignIn} />`;
  const [, Panel] = TABS.get(state.tab.value) ?? TABS.get("objects");
  return html`
    <${Head} />
    <main id="panel" key=${state.tab.value}>${overview.value ? html`<${Panel} />` : html`<${NoMap} />`}</main>
    ${!canDraw.value && html`<p id="no-scene">
      This browser has no WebGL, so the map cannot be drawn. The lists, answers and edits still work.
    </p>`}
    ${canDraw.value && overview.value && html`<${Controls} />`}
    <${Messages} />
    ${overview.value && state.id.value && html`<${Card} key=${state.id.value} />`}
  `;
}

function SignIn() {
  const { isOut, notice } = access.value;
  return html`<div id="sign-in"><section class="box">
    <h1>scenekb</h1>
    ${notice && html`<p class="error" role="alert">${notice}</p>`}
    ${isOut && html`
      <p>Run <code>scenekb view</code> for a link that signs you in, or paste a token.</p>
      <${Entry} type="password" aria-label="Token" placeholder="Token" required value="" button="Sign in" onSubmit=${signIn} />
    `}
  </section></div>`;
}

function Head() {
  const [{ name, role }, map] = [access.value.grant, overview.value];
  const tab = ([key, [title]]) => html`<button role="tab" aria-selected=${key === state.tab.value}
    onClick=${() => go({ tab: key, ...pinned() })}>${title}</button>`;
  return html`<header id="head">
    <div class="row">
      <h1>scenekb</h1>
      <${Choice} label="Map" value=${state.map.value} options=${(maps.value ?? []).map((each) => [each, each])} onChoose=${openMap} />
      <button class="link" title=${`Signed in as ${name}, with the ${role} role`} onClick=${() => act(signOut)}>Sign out</button>
    </div>
    <p id="summary" class="quiet">${map && joined(counted(map.objects, "object"), counted(map.rooms, "room"), `revision ${map.revision}`)}</p>
    <${Entry} id="question" aria-label="Question" placeholder="Where is the mug?" required maxlength="2000"
      value=${state.q.value} button="Ask" onSubmit=${(text) => ask(text)}><${PictureButton} /><//>
    <nav role="tablist">${[...TABS].map(tab)}</nav>
  </header>`;
}

function NoMap() {
  if (overview.error && !overview.error.isPassing) return html`<p class="error" role="alert">${overview.error.message}</p>`;
  if (state.map.value || maps.value?.length !== 0) return html`<p class="quiet waiting">Loading…</p>`;
  return html`<p>There are no maps yet. <code>scenekb demo</code> makes one, and <code>scenekb ingest</code> maps a recording.</p>`;
}
