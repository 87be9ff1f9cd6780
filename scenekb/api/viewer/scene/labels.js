// Text over the scene, none covering another.

const MOST = 80;
const HEIGHT_PX = 20;
const WIDEST_PX = 180;
const SPECK_PX = 8;
const SPECK_OF_ROOM_PX = 80;
const REACH_BELOW_PX = 8; // a click just under a label is meant for it

export class Labels {
  #wanted = [];
  #placed = [];

  constructor(stage, overlay) {
    Object.assign(this, { stage, overlay });
  }

  // The most important first. Each has an `id`, a `text`, a `position` and a `style`.
  // One with a `size`, in metres, is left out while that is a speck.
  show(labels) {
    this.#wanted = labels;
    this.stage.redraw();
  }

  place() {
    const placed = (this.#placed = []);
    for (const label of this.#wanted) {
      if (placed.length === MOST) break;
      const [x, y] = this.stage.pixelOf(label.position) ?? [];
      if (x === undefined || label.size * this.stage.pixelsPerMetreAt(label.position) < (label.style ? SPECK_OF_ROOM_PX : SPECK_PX)) continue;
      const reach = Math.min(label.text.length * (label.style ? 9.5 : 6.5), WIDEST_PX) / 2 + 6;
      const covers = (other) => Math.abs(other.x - x) < other.reach + reach && Math.abs(other.y - y) < HEIGHT_PX;
      if (!placed.some(covers)) placed.push({ ...label, x, y, reach });
    }
    this.overlay.replaceChildren(...placed.map(spanOf));
  }

  idAt(x, y) {
    const under = (below) => (label) => Math.abs(label.x - x) <= label.reach && y >= label.y - HEIGHT_PX && y <= label.y + below;
    return (this.#placed.find(under(0)) ?? this.#placed.find(under(REACH_BELOW_PX)))?.id;
  }
}

function spanOf({ text, style = "", x, y }) {
  const span = Object.assign(document.createElement("span"), { textContent: text, className: style });
  Object.assign(span.style, { left: `${x}px`, top: `${y}px` });
  return span;
}
