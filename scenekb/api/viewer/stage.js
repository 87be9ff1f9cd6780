// The 3D view: a camera, named layers, and text labels. It draws only when something has changed.
import * as T from "./vendor/three.js";

const MOST_LABELS = 60;

export const boxOf = ({ box }) => new T.Box3(new T.Vector3(...box.min), new T.Vector3(...box.max));

export class Stage {
  #scene = new T.Scene();
  #camera = new T.PerspectiveCamera(40, 1, 0.05, 5000);
  #layers = new Map();
  #labels = [];
  #due = false;
  #cloudCut = [new T.Plane(new T.Vector3(0, 0, 1)), new T.Plane(new T.Vector3(0, 0, -1))];

  constructor(canvas, overlay) {
    this.overlay = overlay;
    this.renderer = new T.WebGLRenderer({ canvas, antialias: true });
    this.renderer.localClippingEnabled = true;
    this.renderer.setClearColor("#0e1218");
    this.#camera.up.set(0, 0, 1);
    this.controls = new T.OrbitControls(this.#camera, canvas);
    this.controls.addEventListener("change", () => this.redraw());
    addEventListener("resize", () => this.redraw());
  }

  layer(name) {
    if (!this.#layers.has(name)) {
      this.#layers.set(name, new T.Group());
      this.#scene.add(this.#layers.get(name));
    }
    this.redraw();
    return this.#layers.get(name);
  }

  show(name, drawn) {
    const layer = this.layer(name);
    for (const old of layer.children) {
      old.geometry.dispose();
      old.material.dispose();
    }
    layer.clear();
    for (const each of drawn) layer.add(each);
  }

  // Most important first; each has text, a position, a style and the layer that it belongs to.
  label(labels) {
    this.#labels = labels;
    this.redraw();
  }

  addCloud(points) {
    points.material.clippingPlanes = this.#cloudCut;
    this.layer("cloud").add(points);
  }

  // Takes off the ceiling, and other floors.
  cutCloud(low, high) {
    [this.#cloudCut[0].constant, this.#cloudCut[1].constant] = [Math.min(-low, 1e8), Math.min(high, 1e8)];
    this.redraw();
  }

  frame(box) {
    const distance = 1.2 * Math.max(box.getSize(new T.Vector3()).length(), 2);
    box.getCenter(this.controls.target);
    this.#camera.position.set(0.15, -0.5, 0.9).setLength(distance).add(this.controls.target);
    this.controls.update();
  }

  ray({ clientX, clientY }) {
    const caster = new T.Raycaster();
    caster.setFromCamera(new T.Vector2((2 * clientX) / innerWidth - 1, 1 - (2 * clientY) / innerHeight), this.#camera);
    return caster.ray;
  }

  redraw() {
    if (this.#due) return;
    this.#due = true;
    requestAnimationFrame(() => {
      this.#due = false;
      this.#camera.aspect = innerWidth / innerHeight;
      this.#camera.updateProjectionMatrix();
      this.renderer.setDrawingBufferSize(innerWidth, innerHeight, devicePixelRatio);
      this.renderer.render(this.#scene, this.#camera);
      this.#placeLabels();
    });
  }

  #placeLabels() {
    const [placed, point] = [[], new T.Vector3()];
    for (const { text, position, style, layer } of this.#labels) {
      if (placed.length === MOST_LABELS) break;
      point.set(...position).project(this.#camera);
      if (!this.#layers.get(layer)?.visible || Math.max(Math.abs(point.x), Math.abs(point.y), Math.abs(point.z)) > 1) continue;
      const [x, y] = [((point.x + 1) / 2) * innerWidth, ((1 - point.y) / 2) * innerHeight];
      const reach = Math.min(text.length * (style ? 5.5 : 3.4), 90) + 8;
      if (placed.some((other) => Math.abs(other.x - x) < other.reach + reach && Math.abs(other.y - y) < 22)) continue;
      const span = Object.assign(document.createElement("span"), { textContent: text, className: style });
      Object.assign(span.style, { left: `${x}px`, top: `${y}px` });
      placed.push({ x, y, reach, span });
    }
    this.overlay.replaceChildren(...placed.map(({ span }) => span));
  }
}
