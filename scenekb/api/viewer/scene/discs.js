// One block of fused surfaces, as small discs. A disc is seen only from the side that a camera saw, so the view
// passes through ceilings and near walls, as into a doll's house.
import * as T from "../vendor/three.js";

const DISC_BYTES = 12;
const OVERLAP = 2.1; // a disc's width, in spacings

const vertexShader = `
  uniform float width, screenHeight;
  uniform vec2 heights;
  attribute vec3 rgb;
  varying vec3 shade;
  varying vec2 slant;
  void main() {
    vec3 point = position * 0.001;
    vec4 eye = modelViewMatrix * vec4(point, 1.0);
    vec3 facing = normalize(normalMatrix * normal);
    float toCamera = dot(facing, normalize(-eye.xyz));
    bool isShown = toCamera > -0.1 && point.z >= heights.x && point.z < heights.y && normal.z > -0.8;
    gl_Position = isShown ? projectionMatrix * eye : vec4(2.0, 2.0, 2.0, 1.0);
    gl_PointSize = max(width * projectionMatrix[1][1] * screenHeight / (-2.0 * eye.z), 2.0);
    slant = vec2(facing.x, -facing.y) / max(toCamera, 0.4);
    shade = rgb * (0.8 + 0.12 * toCamera);
  }`;

const fragmentShader = `
  varying vec3 shade;
  varying vec2 slant;
  void main() {
    vec2 offset = 2.0 * gl_PointCoord - 1.0;
    float depth = dot(slant, offset);
    if (dot(offset, offset) + depth * depth > 1.0) discard;
    gl_FragColor = vec4(shade, 1.0);
  }`;

// `heights()` gives the two between which it is drawn, in the map frame.
export function discs(buffer, corner, spacing, heights) {
  const count = buffer.byteLength / DISC_BYTES;
  const field = (Kind, byteOffset) => {
    const [all, own, size] = [new Kind(buffer), new Kind(3 * count), Kind.BYTES_PER_ELEMENT];
    for (let disc = 0; disc < count; disc++) {
      for (let axis = 0; axis < 3; axis++) own[3 * disc + axis] = all[(disc * DISC_BYTES + byteOffset) / size + axis];
    }
    return new T.BufferAttribute(own, 3, size === 1);
  };
  const geometry = new T.BufferGeometry()
    .setAttribute("position", field(Uint16Array, 0))
    .setAttribute("normal", field(Int8Array, 6))
    .setAttribute("rgb", field(Uint8Array, 9));
  const uniforms = { width: { value: spacing * OVERLAP }, screenHeight: { value: 1 }, heights: { value: new T.Vector2() } };
  const drawn = new T.Points(geometry, new T.ShaderMaterial({ vertexShader, fragmentShader, uniforms }));
  drawn.position.set(...corner);
  drawn.frustumCulled = false; // its bounds would be taken for millimetres
  drawn.onBeforeRender = (renderer) => {
    uniforms.screenHeight.value = renderer.domElement.height;
    uniforms.heights.value.set(...heights().map((z) => z - corner[2]));
  };
  drawn.userData = { spacing, heights };
  return drawn;
}

// How far along a ray the first disc is that it meets and that is drawn, or Infinity.
export function distanceToDiscs({ origin, direction: { x: dx, y: dy, z: dz } }, { geometry, position: corner, userData }) {
  const [points, normals] = [geometry.attributes.position.array, geometry.attributes.normal.array];
  const [[low, high], from] = [userData.heights(), corner.clone().sub(origin)];
  let nearest = Infinity;
  for (let at = 0; at < points.length; at += 3) {
    const x = from.x + points[at] / 1000, y = from.y + points[at + 1] / 1000, z = from.z + points[at + 2] / 1000;
    const along = x * dx + y * dy + z * dz;
    if (along < 0 || along >= nearest || x * x + y * y + z * z - along * along > userData.spacing ** 2) continue;
    const isFacing = normals[at] * dx + normals[at + 1] * dy + normals[at + 2] * dz < 0;
    if (isFacing && origin.z + z >= low && origin.z + z < high) nearest = along;
  }
  return nearest;
}
