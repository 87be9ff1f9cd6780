// A thing's best views, each with all but its mask dimmed.
import { card } from "../model/answers.js";
import { ofMap } from "../model/map.js";
import { html } from "../vendor/preact.js";
import { Picture } from "./parts.js";

const SIDE_PX = 256;
const MARGIN = 1.4;
const LEAST_WINDOW_PX = 48;

const imageOf = (base64) => createImageBitmap(new Blob([Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0))]));

// Not at every revision, since each view is a whole frame; only when the thing's own shape changes.
const views = ofMap(
  () => {
    const node = card.value?.node;
    return node && node.source !== "imported" && node.kind !== "Room" && { id: node.id, box: node.box };
  },
  async ({ id }, call) => {
    const shape = await call("shape", { query: { id, views: 3 } });
    return Promise.all(shape.views.map(async ({ keyframe }) => {
      const view = await call("view", { query: { id, keyframe } });
      return { ...view, color: await imageOf(view.color), mask: await imageOf(view.mask), middle: shape.box.center };
    }));
  },
  { isLive: false, standsIn: (old, now) => old.id === now.id },
);

export function Views({ node }) {
  if (views.isLoading && !views.value) return html`<div class="views waiting"><span /></div>`;
  if (!views.value?.length) {
    return node.has_crop && html`<div class="pictures"><${Picture} path="crop" query=${{ id: node.id }} caption="Its best view" /></div>`;
  }
  const layer = (paint, view) => html`<canvas width=${SIDE_PX} height=${SIDE_PX} ref=${(canvas) => canvas && paint(canvas, view)} />`;
  return html`<div class="views">${views.value.map((view) => html`
    <span key=${view.keyframe} tabindex="0" role="img" title=${`Keyframe ${view.keyframe} of ${view.deployment}`}>
      ${layer(paintColor, view)}${layer(paintMask, view)}
    </span>
  `)}</div>`;
}

// A pen that takes the colour image's pixels to a square round the thing, turned so that up is up.
function penFor(canvas, { box_px: [left, top, right, bottom], color_camera: { pose } }) {
  const [upRight, upDown] = pose[2];
  const quarterTurns = Math.hypot(upRight, upDown) > 0.2 ? Math.round(Math.atan2(upRight, -upDown) / (Math.PI / 2)) : 0;
  const scale = SIDE_PX / Math.max(MARGIN * Math.max(right - left, bottom - top), LEAST_WINDOW_PX);
  const pen = canvas.getContext("2d");
  pen.reset();
  pen.translate(SIDE_PX / 2, SIDE_PX / 2);
  pen.rotate((-quarterTurns * Math.PI) / 2);
  pen.scale(scale, scale);
  pen.translate(-(left + right) / 2, -(top + bottom) / 2);
  return pen;
}

const paintColor = (canvas, view) => penFor(canvas, view).drawImage(view.color, 0, 0);

// The mask is the depth camera's. The two cameras are laid on each other at the thing's distance.
function paintMask(canvas, view) {
  const { color_camera: color, depth_camera: depth, middle } = view;
  const pen = penFor(canvas, view);
  pen.fillStyle = "#505050";
  pen.fillRect(0, 0, color.width, color.height);
  pen.globalCompositeOperation = "lighten";
  pen.translate(...pixelOf(middle, color));
  pen.scale(color.fx / depth.fx, color.fy / depth.fy);
  pen.drawImage(view.mask, ...pixelOf(middle, depth).map((value) => -value));
}

function pixelOf(point, { pose, fx, fy, cx, cy }) {
  const [x, y, z] = [0, 1, 2].map((axis) => point.reduce((sum, value, row) => sum + pose[row][axis] * (value - pose[row][3]), 0));
  return [(x / z) * fx + cx + 0.5, (y / z) * fy + cy + 0.5];
}
