// The 3D view: a camera and named layers. It knows nothing of maps, and draws only when something has changed.
import * as T from "../vendor/three.js";

const FIELD_DEG = 40;
const PLAN_FIELD_DEG = 1; // so narrow that walls stand edge-on, as in a drawing
const STRAIGHT_DOWN = Math.PI / 2 - 1e-4;

export class Stage {
  camera = new T.PerspectiveCamera();
  onDrawn = () => {};
  onMoved = () => {};
  #scene = new T.Scene();
  #layers = new Map();
  #size = { width: 1, height: 1 };
  #view;
  #isPlan = false;
  #isDue = false;
  #isHeld = false;

  // Throws if the browser has no WebGL.
  constructor(canvas) {
    this.canvas = canvas;
    this.renderer = new T.WebGLRenderer({ canvas, antialias: true });
    this.renderer.setClearColor("#0e1218");
    this.camera.up.set(0, 0, 1);
    this.controls = Object.assign(new T.OrbitControls(this.camera, canvas), {
      zoomToCursor: true,
      screenSpacePanning: false,
      maxPolarAngle: Math.PI / 2 - 0.05,
    });
    let hasMoved = false;
    this.controls.addEventListener("start", () => ([this.#isHeld, hasMoved] = [true, false]));
    this.controls.addEventListener("change", () => ((hasMoved = true), this.redraw()));
    this.controls.addEventListener("end", () => {
      this.#isHeld = false;
      if (hasMoved && this.#view) this.onMoved(this.#viewNow());
    });
    canvas.addEventListener("webglcontextrestored", () => this.redraw());
  }

  resize(size) {
    this.#size = size;
    this.redraw();
  }

  // The user's hand wins while it is on the view.
  look(view, isPlan) {
    if (this.#isHeld) return;
    [this.#view, this.#isPlan] = [view, isPlan];
    const { camera, controls } = this;
    const [turn, tilt] = isPlan ? [0, STRAIGHT_DOWN] : [view.azimuth, view.elevation];
    camera.fov = isPlan ? PLAN_FIELD_DEG : FIELD_DEG;
    controls.target.set(...view.target);
    camera.position.set(Math.sin(turn) * Math.cos(tilt), -Math.cos(turn) * Math.cos(tilt), Math.sin(tilt));
    camera.position.setLength(view.span / this.#spanPerMetre).add(controls.target);
    controls.minDistance = 0.2 / this.#spanPerMetre;
    controls.enableRotate = !isPlan;
    controls.screenSpacePanning = isPlan;
    controls.mouseButtons.LEFT = isPlan ? T.MOUSE.PAN : T.MOUSE.ROTATE;
    controls.touches.ONE = isPlan ? T.TOUCH.PAN : T.TOUCH.ROTATE;
    controls.update();
    this.redraw();
  }

  get #spanPerMetre() {
    return 2 * Math.tan((this.camera.fov * Math.PI) / 360);
  }

  #viewNow() {
    const { controls } = this;
    const angles = this.#isPlan ? {} : { azimuth: controls.getAzimuthalAngle(), elevation: Math.PI / 2 - controls.getPolarAngle() };
    return { ...this.#view, ...angles, target: controls.target.toArray(), span: controls.getDistance() * this.#spanPerMetre };
  }

  // Replaces what a layer holds, and frees what it no longer does.
  show(name, drawn) {
    if (!this.#layers.has(name)) this.#scene.add(this.#layers.set(name, new T.Group()).get(name));
    const layer = this.#layers.get(name);
    // Not the materials: they hold only their few shaders, which would have to be compiled again.
    for (const old of layer.children) if (!drawn.includes(old)) old.geometry.dispose();
    layer.clear();
    for (const each of drawn) if (each.geometry.attributes.position.count) layer.add(each);
    this.redraw();
  }

  drawnIn(name) {
    return this.#layers.get(name).children;
  }

  // Pixels count from the stage's top left corner.
  rayThrough(x, y) {
    const caster = new T.Raycaster();
    caster.setFromCamera(new T.Vector2((2 * x) / this.#size.width - 1, 1 - (2 * y) / this.#size.height), this.camera);
    return caster;
  }

  pixelOf(position) {
    const { x, y, z } = new T.Vector3(...position).project(this.camera);
    if (Math.max(Math.abs(x), Math.abs(y), Math.abs(z)) > 1) return null;
    return [((x + 1) / 2) * this.#size.width, ((1 - y) / 2) * this.#size.height];
  }

  pixelsPerMetreAt(position) {
    return this.#size.height / this.#spanPerMetre / this.camera.position.distanceTo(new T.Vector3(...position));
  }

  redraw() {
    if (this.#isDue) return;
    this.#isDue = true;
    requestAnimationFrame(() => {
      this.#isDue = false;
      const [{ width, height }, distance] = [this.#size, this.controls.getDistance()];
      const reach = 200 + 20 * distance * this.#spanPerMetre;
      Object.assign(this.camera, { aspect: width / height, near: Math.max(distance - reach, distance / 50), far: distance + reach });
      this.camera.updateProjectionMatrix();
      const [across, down] = [width, height].map((pixels) => Math.floor(pixels * devicePixelRatio));
      if (this.canvas.width !== across || this.canvas.height !== down) this.renderer.setSize(across, down, false);
      this.renderer.render(this.#scene, this.camera);
      this.onDrawn();
    });
  }
}
