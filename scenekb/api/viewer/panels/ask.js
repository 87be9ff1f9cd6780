// The answer to a question or a picture, and the route to the match that is chosen.
import { ask, lookCloser, pickStart } from "../model/actions.js";
import { MOST_MATCHES, answer, matchLimit, picture, route, routeTarget } from "../model/answers.js";
import { mayWrite, overview } from "../model/map.js";
import { state } from "../state.js";
import { html, useEffect, useState } from "../vendor/preact.js";
import { Entry, Progress, Thing, counted, joined } from "./parts.js";

export function PictureButton() {
  const chosen = ({ target }) => {
    if (target.files[0]) ask("", target.files[0]);
    target.value = ""; // so that the same file can be chosen again
  };
  return html`<label class="button" title="Search by a picture of a thing">
    Picture<input type="file" accept="image/*" aria-label="Search by picture" onChange=${chosen} />
  </label>`;
}

export function Ask() {
  if (!state.q.value && !picture.value) {
    return html`<p class="quiet">Ask above, as in “how many chairs are in the kitchen?”, or search by a picture of a thing.</p>`;
  }
  const { text, unused = [], matches = [], near = [] } = answer.value ?? {};
  const isCut = matches.length >= matchLimit.value;
  return html`
    ${picture.value && html`<${Asked} file=${picture.value} />`}
    <${Progress} of=${answer} />
    <p id="answer" aria-live="polite">${text}</p>
    ${unused.length > 0 && html`<p class="quiet">Not understood: ${unused.join(", ")}</p>`}
    ${routeTarget.value && overview.value.floors.length > 0 && html`<p id="route" class="row">
      <span>${route.error?.message ?? route.value?.text}</span><${StartButton} />
    </p>`}
    ${matches.length > 1 && html`<h3>${isCut && "The first "}${counted(matches.length, "match", "matches")}</h3>`}
    <ol id="matches">${matches.map((match) => html`<${Match} key=${match.id} match=${match} />`)}</ol>
    ${isCut && matchLimit.value < MOST_MATCHES && html`<button onClick=${() => (matchLimit.value = MOST_MATCHES)}>Show more</button>`}
    ${near.length > 0 && html`<h3>It may be near</h3><ol>${near.map((match) => html`<${Match} match=${match} />`)}</ol>`}
    ${answer.value && state.q.value && mayWrite.value && overview.value.deployments.length > 0 && html`<${CloserLook} />`}
  `;
}

const CloserLook = () => html`
  <h3>Look for a small thing or a part</h3>
  <${Entry} aria-label="What to look for" required maxlength="200" value=${answer.value.query?.find.description ?? state.q.value}
    button="Look closer" onSubmit=${lookCloser} />
`;

export const StartButton = () => html`<button title="Or shift-click the floor" onClick=${pickStart}>Set start</button>`;

export function Match({ match }) {
  const { on, inside, part_of, room, carried_by, score } = match;
  const holders = Object.entries({ "part of": part_of, on, in: inside }).map(([word, holder]) => holder && `${word} ${holder.label}`);
  const note = joined(...holders, carried_by && `held by ${carried_by}`, room?.label);
  return html`<${Thing} thing=${match} note=${note} figure=${html`<em title="Score">${score.toFixed(2)}</em>`} />`;
}

function Asked({ file }) {
  const [url, setUrl] = useState();
  useEffect(() => {
    const made = URL.createObjectURL(file);
    setUrl(made);
    return () => URL.revokeObjectURL(made);
  }, [file]);
  return html`<div class="pictures"><figure><img src=${url} alt="" /><figcaption>${file.name}</figcaption></figure></div>`;
}
