// The map's objects, the least sure first.
import { choose } from "../model/actions.js";
import { listing } from "../model/answers.js";
import { REFRAME, adjust, go, state } from "../state.js";
import { html } from "../vendor/preact.js";
import { Choice, ListPager, Progress, Sureness, Thing, counted } from "./parts.js";

const ORDERS = [["doubt", "Least sure first"], ["room", "By room"]];

export function Objects() {
  const { things = [], rooms = [], total } = listing.value ?? {};
  const isByRoom = state.order.value === "room";
  const row = (thing, index) => html`
    ${isByRoom && (!index || thing.room?.id !== things[index - 1].room?.id) && html`<${RoomHeading} room=${thing.room} />`}
    <${Thing} key=${thing.id} thing=${thing} note=${!isByRoom && thing.room?.label} figure=${html`<${Sureness} share=${thing.confidence} />`} />
  `;
  return html`
    <input type="search" aria-label="Filter" placeholder="Filter by label, name or id" maxlength="200" value=${state.words.value}
      onInput=${(event) => adjust({ words: event.target.value, id: "", ...REFRAME })} />
    <div class="row">
      <${Choice} label="Room" value=${state.room.value} onChoose=${(room) => go({ room, id: "", ...REFRAME })}
        options=${[["", "All rooms"], ...rooms.map(({ id, label, count }) => [id, `${label} ${id} (${count})`])]} />
      <${Choice} label="Order" value=${state.order.value} options=${ORDERS} onChoose=${(order) => go({ order })} />
    </div>
    <${Progress} of=${listing} />
    ${listing.value && html`<p class="row quiet">
      <span>${counted(total, "object")}, with how sure each label is</span>
      ${state.room.value && html`<button class="link" onClick=${() => choose(state.room.value)}>Open the room</button>`}
    </p>`}
    <ol id="things">${things.map(row)}</ol>
    <${ListPager} />
  `;
}

function RoomHeading({ room }) {
  return html`<li><h3>${room ? html`<button class="link" onClick=${() => choose(room.id)}>${room.label} ${room.id}</button>` : "In no room"}</h3></li>`;
}
