// Map data as three.js objects. Each layer is one draw call, however many things it holds.
import * as T from "./vendor/three.js";

export const ACCENT = new T.Color("#ffd24a");
const POINT_BYTES = 27;
const POINT_CELL_M = 0.035;

export function colorOf(text) {
  let hash = 7;
  for (const letter of text) hash = (hash * 131 + letter.codePointAt(0)) % 359;
  return new T.Color().setHSL(hash / 359, 0.7, 0.6, T.SRGBColorSpace);
}

// Vertices are single precision, which cannot hold georeferenced coordinates, so they are kept from an origin.
class Vertices {
  positions = [];
  colors = [];

  constructor(origin) {
    this.origin = origin;
  }

  add(color, ...points) {
    for (const [x, y, z] of points) {
      this.positions.push(x - this.origin.x, y - this.origin.y, z - this.origin.z);
      this.colors.push(color.r, color.g, color.b);
    }
  }

  fill(color, [outer, ...holes], z) {
    const rings = [outer, ...holes].map((ring) => ring.map(([x, y]) => new T.Vector2(x, y)));
    const faces = T.ShapeUtils.triangulateShape(rings[0], rings.slice(1));
    const corners = rings.flat();
    for (const index of faces.flat()) this.add(color, [corners[index].x, corners[index].y, z]);
  }

  #drawn(Kind, material) {
    const geometry = new T.BufferGeometry()
      .setAttribute("position", new T.Float32BufferAttribute(this.positions, 3))
      .setAttribute("color", new T.Float32BufferAttribute(this.colors, 3));
    const drawn = new Kind(geometry, material);
    drawn.position.copy(this.origin);
    return drawn;
  }

  lines(opacity = 1) {
    return this.#drawn(T.LineSegments, new T.LineBasicMaterial({ vertexColors: true, transparent: true, opacity }));
  }

  points(size) {
    return this.#drawn(T.Points, new T.PointsMaterial({ vertexColors: true, size }));
  }

  faces(opacity, options = {}) {
    const look = { vertexColors: true, transparent: true, opacity, side: T.DoubleSide, depthWrite: false };
    return this.#drawn(T.Mesh, new T.MeshBasicMaterial({ ...look, forceSinglePass: true, ...options }));
  }
}

const sides = (ring) => ring.map((corner, index) => [corner, ring[(index + 1) % ring.length]]);

export function prisms(origin, things, color, opacity) {
  const [faces, edges] = [new Vertices(origin), new Vertices(origin)];
  for (const thing of things) {
    const [[x0, y0, low], [x1, y1, high]] = [thing.box.min, thing.box.max];
    const ring = thing.prism?.footprint_xy ?? [[x0, y0], [x1, y0], [x1, y1], [x0, y1]];
    const own = color ?? colorOf(thing.label ?? thing.task);
    faces.fill(own, [ring], high);
    for (const [a, b] of sides(ring)) {
      faces.add(own, [...a, low], [...b, low], [...b, high], [...a, low], [...b, high], [...a, high]);
      edges.add(own, [...a, low], [...b, low], [...a, high], [...b, high]);
      if (ring.length <= 8) edges.add(own, [...a, low], [...a, high]);
    }
  }
  return [faces.faces(opacity), edges.lines()];
}

export function rooms(origin, nodes) {
  const [faces, edges] = [new Vertices(origin), new Vertices(origin)];
  for (const { outline, label, position } of nodes) {
    const [color, z] = [colorOf(label), position[2] + 0.03];
    for (const rings of outline.type === "Polygon" ? [outline.coordinates] : outline.coordinates) {
      faces.fill(color, rings, z);
      for (const [a, b] of rings.flatMap(sides)) edges.add(color, [...a, z], [...b, z]);
    }
  }
  return [faces.faces(0.2), edges.lines()];
}

export function network(origin, nodes, links, colorName, lift = 0) {
  const [dots, lines, color] = [new Vertices(origin), new Vertices(origin), new T.Color(colorName)];
  const at = ({ position: [x, y, z] }) => [x, y, z + lift];
  for (const node of nodes) dots.add(color, at(node));
  for (const [source, , target] of links) lines.add(color, at(source), at(target));
  return [dots.points(0.16), lines.lines(0.8)];
}

// WebGL's lines are one pixel wide, so a route is a band of triangles.
export function route(origin, waypoints) {
  const band = new Vertices(origin);
  const disc = ([x, y, z], radius) => {
    const ring = Array.from({ length: 20 }, (_, i) => [x + radius * Math.cos(i / 3.183), y + radius * Math.sin(i / 3.183)]);
    band.fill(ACCENT, [ring], z + 0.06);
  };
  waypoints.forEach(([x, y, z], index) => {
    disc([x, y, z], index === 0 || index === waypoints.length - 1 ? 0.13 : 0.04);
    if (!index) return;
    const [u, v] = waypoints[index - 1];
    const scale = 0.04 / (Math.hypot(x - u, y - v) || 1);
    const [dx, dy] = [(y - v) * scale, (u - x) * scale];
    band.fill(ACCENT, [[[u + dx, v + dy], [x + dx, y + dy], [x - dx, y - dy], [u - dx, v - dy]]], z + 0.06);
  });
  const drawn = band.faces(1, { depthTest: false });
  drawn.renderOrder = 1;
  return [drawn];
}

// `taken` holds the cells that already have a point.
export function cloud(origin, data, taken) {
  const [dots, color] = [new Vertices(origin), new T.Color()];
  for (let at = 0; at < data.byteLength; at += POINT_BYTES) {
    const point = [0, 8, 16].map((offset) => data.getFloat64(at + offset, true));
    const [i, j, k] = point.map((value, axis) => Math.floor((value - origin.getComponent(axis)) / POINT_CELL_M));
    const cell = (i * 2 ** 18 + j) * 2 ** 14 + k;
    if (taken.has(cell)) continue;
    taken.add(cell);
    dots.add(color.setRGB(...[24, 25, 26].map((offset) => data.getUint8(at + offset) / 255), T.SRGBColorSpace), point);
  }
  const drawn = dots.points(POINT_CELL_M * 4.2);
  drawn.material.color.setScalar(0.4); // dimmed, so that the graph stands out
  return drawn;
}
