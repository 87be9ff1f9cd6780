// One map's graph, kept up to date from the change feed.
import { json, send } from "./api.js";

const CLOUD_KEYFRAMES = 400;

export class LiveMap {
  nodes = new Map();
  edges = new Map();
  revision = 0;
  #closing = new AbortController();
  #lastKeyframe = 0;

  constructor(name) {
    this.path = `/maps/${encodeURIComponent(name)}`;
  }

  close() {
    this.#closing.abort();
  }

  get closed() {
    return this.#closing.signal.aborted;
  }

  call(path, options) {
    return json(`${this.path}/${path}`, { ...options, signal: this.#closing.signal });
  }

  of(kind) {
    return [...this.nodes.values()].filter((node) => node.node_kind === kind);
  }

  links(types) {
    return [...this.edges.values()]
      .filter(([, type]) => types.includes(type))
      .map(([source, type, target]) => [this.nodes.get(source), type, this.nodes.get(target)]);
  }

  // Waits for the next revision. False if none came.
  async advance() {
    const feed = await this.call("feed", { query: { after: this.revision, wait_s: 20 } });
    if (this.uid && this.uid !== feed.uid) throw new Error("The map was replaced. Reload the page.");
    for (const id of feed.removed_nodes) this.nodes.delete(id);
    for (const edge of feed.removed_edges) this.edges.delete(edge.join("\0"));
    for (const node of feed.nodes) this.nodes.set(node.id, node);
    for (const edge of feed.edges) this.edges.set(edge.join("\0"), edge);
    const changed = feed.revision !== this.revision;
    [this.uid, this.revision] = [feed.uid, feed.revision];
    return changed;
  }

  // Yields the points of keyframes that have not been fetched yet.
  async *newPoints() {
    for (;;) {
      const query = { after: this.#lastKeyframe, spread: CLOUD_KEYFRAMES };
      const response = await send(`${this.path}/points`, { query, signal: this.#closing.signal });
      const last = Number(response.headers.get("Last-Keyframe"));
      if (last === this.#lastKeyframe) return;
      this.#lastKeyframe = last;
      yield new DataView(await response.arrayBuffer());
    }
  }
}
