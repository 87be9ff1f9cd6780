// Map data as three.js objects. Each layer is one draw call, however many things it holds.
import { hueOf } from "../hues.js";
import * as T from "../vendor/three.js";

export const colorOf = ({ label, task }) => new T.Color().setHSL(hueOf(task ?? label) / 360, 0.7, 0.6, T.SRGBColorSpace);

// Vertices are single precision, which cannot hold georeferenced coordinates, so they count from the first one.
class Vertices {
  positions = [];
  colors = [];
  origin;

  add(color, ...points) {
    const [x0, y0, z0] = (this.origin ??= points[0]);
    for (const [x, y, z] of points) {
      this.positions.push(x - x0, y - y0, z - z0);
      this.colors.push(color.r, color.g, color.b);
    }
  }

  fill(color, polygon, z) {
    const rings = polygon.map((ring) => ring.map(([x, y]) => new T.Vector2(x, y)));
    const faces = T.ShapeUtils.triangulateShape(rings[0], rings.slice(1));
    const corners = rings.flat();
    for (const index of faces.flat()) this.add(color, [corners[index].x, corners[index].y, z]);
  }

  #drawn(Kind, Material, look) {
    const geometry = new T.BufferGeometry()
      .setAttribute("position", new T.Float32BufferAttribute(this.positions, 3))
      .setAttribute("color", new T.Float32BufferAttribute(this.colors, 3));
    const drawn = new Kind(geometry, new Material({ vertexColors: true, transparent: true, ...look }));
    drawn.position.set(...(this.origin ?? [0, 0, 0]));
    drawn.updateMatrixWorld();
    return drawn;
  }

  lines(opacity = 1) {
    return this.#drawn(T.LineSegments, T.LineBasicMaterial, { opacity });
  }

  points(size) {
    return this.#drawn(T.Points, T.PointsMaterial, { size: size * devicePixelRatio, sizeAttenuation: false });
  }

  faces(opacity) {
    return this.#drawn(T.Mesh, T.MeshBasicMaterial, { opacity, side: T.DoubleSide, depthWrite: false, forceSinglePass: true });
  }
}

const sides = (ring) => ring.map((corner, index) => [corner, ring[(index + 1) % ring.length]]);
const polygonsOf = ({ type, coordinates }) => (type === "Polygon" ? [coordinates] : coordinates);

// Seen through walls and furniture.
export function onTop(drawn) {
  for (const each of drawn) [each.material.depthTest, each.renderOrder] = [false, 1];
  return drawn;
}

// Things as upright prisms, and rooms and areas, which have an `outline`, as patches just over their floor.
export function solids(things, paint, opacity, edgeOpacity = 1) {
  const [faces, edges] = [new Vertices(), new Vertices()];
  for (const thing of things) {
    const [[x0, y0, low], [x1, y1, high]] = [thing.box.min, thing.box.max];
    const color = new T.Color(paint(thing));
    if (thing.outline) {
      for (const rings of polygonsOf(thing.outline)) {
        faces.fill(color, rings, low + 0.03);
        for (const [a, b] of rings.flatMap(sides)) edges.add(color, [...a, low + 0.03], [...b, low + 0.03]);
      }
      continue;
    }
    const ring = thing.prism?.footprint_xy ?? [[x0, y0], [x1, y0], [x1, y1], [x0, y1]];
    faces.fill(color, [ring], high);
    for (const [a, b] of sides(ring)) {
      faces.add(color, [...a, low], [...b, low], [...b, high], [...a, low], [...b, high], [...a, high]);
      edges.add(color, [...a, low], [...b, low], [...a, high], [...b, high]);
      if (ring.length <= 8) edges.add(color, [...a, low], [...a, high]);
    }
  }
  return [faces.faces(opacity), edges.lines(edgeOpacity)];
}

export function network(points, links, colorName, { lift = 0, dotPx = 5 } = {}) {
  const [dots, lines, color] = [new Vertices(), new Vertices(), new T.Color(colorName)];
  const lifted = ([x, y, z]) => [x, y, z + lift];
  for (const point of points) dots.add(color, lifted(point));
  for (const link of links) lines.add(color, ...link.map(lifted));
  return [dots.points(dotPx), lines.lines(0.8)];
}

// WebGL's lines are one pixel wide, so a route is a band of triangles.
export function band(waypoints, colorName, width) {
  const [faces, color] = [new Vertices(), new T.Color(colorName)];
  const turns = Array.from({ length: 20 }, (_, index) => (index * Math.PI) / 10);
  waypoints.forEach(([x, y, z], index) => {
    const radius = width * (index === 0 || index === waypoints.length - 1 ? 1.6 : 0.5);
    faces.fill(color, [turns.map((turn) => [x + radius * Math.cos(turn), y + radius * Math.sin(turn)])], z + 0.06);
    if (!index) return;
    const [u, v] = waypoints[index - 1];
    const scale = width / 2 / (Math.hypot(x - u, y - v) || 1);
    const [dx, dy] = [(y - v) * scale, (u - x) * scale];
    faces.fill(color, [[[u + dx, v + dy], [x + dx, y + dy], [x - dx, y - dy], [u - dx, v - dy]]], z + 0.06);
  });
  return onTop([faces.faces(1)]);
}
