// What the panels are made of. Labels are users' text, and the templates set every value as text, never as markup.
import { hueOf } from "../hues.js";
import { choose } from "../model/actions.js";
import { PAGE, listPage, listing } from "../model/answers.js";
import { callMap } from "../model/map.js";
import { state } from "../state.js";
import { html, useEffect, useState } from "../vendor/preact.js";

export const timeOf = (time) => new Date(time).toLocaleString("sv"); // year first, and a 24-hour clock
export const percent = (share) => `${Math.round(100 * share)}%`;
export const counted = (count, noun, plural = `${noun}s`) => `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;
export const joined = (...parts) => parts.filter(Boolean).join(" · ");
export const submitting = (handler) => (event) => (event.preventDefault(), handler(event));

// What is being typed over a value. It gives way when the value changes.
export function useDraft(value) {
  const [draft, setDraft] = useState({ over: value, text: value });
  if (draft.over !== value) setDraft({ over: value, text: value });
  const onInput = (event) => setDraft({ over: value, text: event.target.value });
  return { value: draft.over === value ? draft.text : value, onInput };
}

// One line of text and its button.
export function Entry({ value, onSubmit, button, children, ...input }) {
  const draft = useDraft(value);
  return html`<form class="row" onSubmit=${submitting(() => onSubmit(draft.value.trim()))}>
    <input autocomplete="off" ...${input} ...${draft} />
    <button aria-label=${`${button}: ${input["aria-label"]}`}>${button}</button>${children}
  </form>`;
}

export function Choice({ label, value, options, onChoose }) {
  const all = options.some(([each]) => each === value) ? options : [[value, value], ...options];
  return html`<select aria-label=${label} value=${value} onChange=${(event) => onChoose(event.target.value)}>
    ${all.map(([each, text]) => html`<option key=${each} value=${each}>${text}</option>`)}
  </select>`;
}

export function Progress({ of }) {
  if (of.error) return html`<p class="error" role="alert">${of.error.message}</p>`;
  return of.isLoading && !of.value && html`<p class="quiet waiting">Loading…</p>`;
}

export function Thing({ thing, note, figure, onClick = () => choose(thing.id), isCurrent = thing.id === state.id.value }) {
  return html`<li><button class="thing" aria-current=${isCurrent} onClick=${onClick}>
    <i style=${{ background: `hsl(${hueOf(thing.label)} 70% 60%)` }} />
    <span><b>${thing.name ? `${thing.name} (${thing.label})` : thing.label}</b> <small>${joined(thing.id, note)}</small></span>
    ${figure}
  </button></li>`;
}

export const Sureness = ({ share }) => html`<em class=${share < 0.5 ? "doubt" : ""}>${percent(share)}</em>`;

export function Pager({ page, total, size = PAGE, onTurn }) {
  if (total <= size && !page) return null;
  return html`<p class="row pager">
    <button disabled=${!page} onClick=${() => onTurn(page - 1)}>Previous</button>
    <span class="quiet">${Math.min(page * size + 1, total)} to ${Math.min((page + 1) * size, total)} of ${total.toLocaleString("en")}</span>
    <button disabled=${(page + 1) * size >= total} onClick=${() => onTurn(page + 1)}>Next</button>
  </p>`;
}

export const ListPager = () =>
  html`<${Pager} page=${listPage.value} total=${listing.value?.total ?? 0} onTurn=${(page) => (listPage.value = page)} />`;

// An image tag cannot send a token, so the picture is fetched. `version` makes it be fetched again.
export function Picture({ path, query, caption, version }) {
  const key = JSON.stringify([state.map.value, path, query, version]);
  const [loaded, setLoaded] = useState({});
  useEffect(() => {
    const ending = new AbortController();
    let url;
    callMap(path, { query, as: "blob", signal: ending.signal }).then(
      (blob) => setLoaded({ key, url: (url = URL.createObjectURL(blob)) }),
      (error) => ending.signal.aborted || setLoaded({ key, error }),
    );
    return () => (ending.abort(), URL.revokeObjectURL(url));
  }, [key]);
  const { url, error } = loaded.key === key ? loaded : {};
  return html`<figure>
    ${url ? html`<img src=${url} alt=${caption} />` : html`<p class="quiet">${error?.message}</p>`}
    <figcaption>${caption}</figcaption>
  </figure>`;
}
