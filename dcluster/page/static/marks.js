// Each cluster has a colour and a shape, so that nobody needs the colour alone. The colours are the report's.

import { element } from "./dom.js";

const COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#22272e", "#882255", "#ddcc77", "#332288"];
const OUTLIER = "#b9bec4";
// The corners of a regular polygon, its turn, and the radius that gives it about a dot's area.
const SHAPES = [[12, 0, 1], [3, -0.5, 1.4], [4, 0.25, 1.2], [4, 0, 1.3], [3, 0.5, 1.4], [5, -0.5, 1.15], [3, 0, 1.4]];

export const colour = (cluster) => (cluster < 0 ? OUTLIER : COLOURS[cluster % COLOURS.length]);

export function drawMark(context, cluster, x, y, size) {
  const [corners, turn, radius] = SHAPES[Math.max(cluster, 0) % SHAPES.length];
  context.beginPath();
  for (let i = 0; i < corners; i++) {
    const angle = Math.PI * (turn + (2 * i) / corners);
    context.lineTo(x + size * radius * Math.cos(angle), y + size * radius * Math.sin(angle));
  }
  context.fillStyle = colour(cluster);
  context.fill();
}

export function swatch(cluster) {
  const canvas = element("canvas", { width: 42, height: 42, ariaHidden: "true" });
  drawMark(canvas.getContext("2d"), cluster, 21, 21, 15);
  return canvas;
}
