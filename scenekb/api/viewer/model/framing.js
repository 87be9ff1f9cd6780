// Where a camera must be for some points to fill the screen.

const AZIMUTH = 0.3; // about the vertical, from looking along +y
const ELEVATION = 1.0;
const ELEVATION_FROM_A_POINT = 0.75;
const SURROUNDINGS_M = 1.8; // shown with a small thing; less and less with a large one
const MARGIN = 1.15; // perspective makes the near side larger

const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];

// `covered` pixels at the right of the screen are kept clear. With `from`, it looks from the side of that point.
export function framing(points, { width, height, covered }, isPlanView, from) {
  const extreme = (pick) => [0, 1, 2].map((axis) => points.reduce((most, point) => pick(most, point[axis]), points[0][axis]));
  const [low, high] = [extreme(Math.min), extreme(Math.max)];
  const size = high.map((value, axis) => value - low[axis]);
  const middle = low.map((value, axis) => (value + high[axis]) / 2);
  const [azimuth, elevation] = from ? [Math.atan2(from[0] - middle[0], middle[1] - from[1]), ELEVATION_FROM_A_POINT] : [AZIMUTH, ELEVATION];
  const [turn, tilt] = isPlanView ? [0, Math.PI / 2] : [azimuth, elevation];
  const right = [Math.cos(turn), Math.sin(turn), 0];
  const up = [-Math.sin(turn) * Math.sin(tilt), Math.cos(turn) * Math.sin(tilt), Math.cos(tilt)];
  const extent = (along) => Math.hypot(dot(along.map(Math.abs), size), SURROUNDINGS_M);
  const span = MARGIN * Math.max(extent(up), (extent(right) * height) / Math.max(width - covered, 1));
  const shift = ((covered / 2) * span) / height;
  return { target: middle.map((value, axis) => value + shift * right[axis]), span, azimuth, elevation };
}
