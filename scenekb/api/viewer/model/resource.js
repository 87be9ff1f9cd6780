// An answer of the service, as a value that follows the state. A late answer to an earlier wish is never shown.
import { pause } from "../api.js";
import { computed, effect, signal, untracked } from "../vendor/preact.js";

const RETRY_MS = 1500;

export class Resource {
  #stored = signal({});
  #current;
  #wake = () => {};
  #isStale = false;

  // `wish` gives plain data that says what to load, or nothing. `load` gets it, an abort signal and its last value.
  // `renewOn` is a signal at whose changes it loads again. `standsIn(old, new)` keeps a value while the next loads.
  constructor(wish, load, { renewOn, everyMs, standsIn = () => false } = {}) {
    const key = computed(() => JSON.stringify(wish() || null));
    this.#current = computed(() => {
      const [stored, wished] = [this.#stored.value, JSON.parse(key.value)];
      if (!wished) return {};
      if (stored.key === key.value) return stored;
      return { isLoading: true, value: stored.key && standsIn(JSON.parse(stored.key), wished) ? stored.value : undefined };
    });
    effect(() => {
      const [wished, ending] = [key.value, new AbortController()];
      if (wished === "null") this.#stored.value = {};
      else untracked(() => this.#follow(wished, load, ending.signal, everyMs));
      return () => ending.abort();
    });
    renewOn?.subscribe(() => this.renew());
  }

  get value() {
    return this.#current.value.value;
  }

  get error() {
    return this.#current.value.error;
  }

  get isLoading() {
    return Boolean(this.#current.value.isLoading);
  }

  // A load that is under way is let finish, or on a map that grows quickly none ever would.
  renew() {
    this.#isStale = true;
    this.#wake();
  }

  async #follow(key, load, signal, everyMs) {
    let value, error;
    await null; // so that a renewal which came with the new wish is not taken for a later one
    while (!signal.aborted) {
      this.#isStale = false;
      try {
        [value, error] = [await load(JSON.parse(key), signal, value), undefined];
      } catch (failure) {
        [value, error] = [failure.isPassing ? value : undefined, failure];
      }
      if (signal.aborted) return;
      const stored = this.#stored.peek();
      if (stored.key !== key || stored.value !== value || stored.error?.message !== error?.message) {
        this.#stored.value = { key, value, error };
      }
      const waitMs = error?.isPassing ? RETRY_MS : everyMs?.(value);
      if (!this.#isStale) await new Promise((wake) => ((this.#wake = wake), waitMs && pause(waitMs).then(wake)));
    }
  }
}

// The earlier value if the new one says the same, so that nothing is drawn again.
export const unlessSame = (earlier, value) => (JSON.stringify(earlier) === JSON.stringify(value) ? earlier : value);
