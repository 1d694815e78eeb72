// The rows on a plane, with zoom and hover.

import { colour, drawMark } from "./marks.js";

const MARGIN = 22, REACH = 9, GLIDE_MS = 450, LONGEST_LABEL = 26;

/** A place just above the part of some points that is nearest their median. Strays are passed over. */
function above(points) {
  const [x, y] = [0, 1].map((axis) => points.map((point) => point[axis]).sort((a, b) => a - b)[points.length >> 1]);
  const byDistance = points.toSorted((a, b) => Math.hypot(a[0] - x, a[1] - y) - Math.hypot(b[0] - x, b[1] - y));
  const around = ([x, y]) => points.filter((point) => Math.hypot(point[0] - x, point[1] - y) < 26);
  const centre = byDistance.find((point) => around(point).length > 4) ?? byDistance[0] ?? [NaN, NaN];
  const near = around(centre);
  return [centre[0], Math.min(...near.map((point) => point[1])) - 12];
}

export class RowMap {
  #zoom = { scale: 1, x: 0, y: 0 };
  #rows = [];
  #places = []; // within a box around the origin, whose half sides are #extent
  #extent = [1, 1];
  #looks = { labels: [], names: [], asked: [], found: null, spotlight: null, preview: null };
  #glide = 0;

  /** `onHover` gets a row or null, and the pointer's place. `onPick` gets a row. */
  constructor(canvas, onHover, onPick) {
    this.canvas = canvas;
    new ResizeObserver(() => this.#draw()).observe(canvas);
    let dragged = 0;
    canvas.onpointerdown = () => (dragged = 0);
    canvas.onpointermove = (event) => {
      if (!event.buttons) return onHover(this.#rowAt(event), event);
      dragged += Math.hypot(event.movementX, event.movementY);
      this.#pan(event.movementX, event.movementY);
    };
    canvas.onpointerleave = (event) => onHover(null, event);
    canvas.onclick = (event) => dragged < 4 && this.#rowAt(event) !== null && onPick(this.#rowAt(event));
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoom(Math.exp(-event.deltaY / 400), event.offsetX - canvas.clientWidth / 2, event.offsetY - canvas.clientHeight / 2);
    });
    canvas.onkeydown = ({ key }) => {
      const step = { ArrowLeft: [40, 0], ArrowRight: [-40, 0], ArrowUp: [0, 40], ArrowDown: [0, -40] }[key];
      if (step) this.#pan(...step);
      if ("+=-".includes(key)) this.zoom(key === "-" ? 1 / 1.4 : 1.4);
    };
  }

  /** Rows glide to their new places. */
  place(rows, places) {
    const bounds = [0, 1].map((axis) => places.map((place) => place[axis])).map((all) => [Math.min(...all), Math.max(...all)]);
    const target = places.map((place) => place.map((value, axis) => value - (bounds[axis][0] + bounds[axis][1]) / 2));
    const extent = bounds.map(([low, high]) => (high - low) / 2 || 1e-6);
    const isStill = !this.#rows.length || matchMedia("(prefers-reduced-motion)").matches;
    const [from, before, started] = [isStill ? target : this.#places, isStill ? extent : this.#extent, performance.now()];
    const step = () => {
      const t = isStill ? 1 : Math.min(1, (performance.now() - started) / GLIDE_MS);
      const between = (a, b) => a.map((value, axis) => value + (b[axis] - value) * t * (2 - t));
      [this.#rows, this.#places, this.#extent] = [rows, from.map((place, i) => between(place, target[i])), between(before, extent)];
      this.#draw();
      if (t < 1) this.#glide = requestAnimationFrame(step);
    };
    cancelAnimationFrame(this.#glide);
    step();
  }

  /** Change any of: labels, names, the rows that are asked about or found, a cluster to spotlight, other labels to preview. */
  show(looks) {
    Object.assign(this.#looks, looks);
    this.#draw();
  }

  /** By a factor around a point, which is measured from the middle. */
  zoom(factor, x = 0, y = 0) {
    const now = this.#zoom;
    const scale = Math.min(200, Math.max(1, now.scale * factor));
    const kept = scale / now.scale;
    this.#zoom = scale === 1 ? { scale, x: 0, y: 0 } : { scale, x: x + (now.x - x) * kept, y: y + (now.y - y) * kept };
    this.#draw();
  }

  #pan(x, y) {
    this.#zoom.x += x;
    this.#zoom.y += y;
    this.#draw();
  }

  #onScreen() {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const { scale, x, y } = this.#zoom;
    const unit = scale * Math.min((width / 2 - MARGIN) / this.#extent[0], (height / 2 - MARGIN) / this.#extent[1]);
    return this.#places.map((place) => [width / 2 + x + unit * place[0], height / 2 + y - unit * place[1]]);
  }

  #rowAt({ offsetX, offsetY }) {
    const distances = this.#onScreen().map(([x, y]) => Math.hypot(x - offsetX, y - offsetY));
    const nearest = Math.min(...distances);
    return nearest <= REACH ? this.#rows[distances.indexOf(nearest)] : null;
  }

  #draw() {
    const { canvas } = this;
    [canvas.width, canvas.height] = [canvas.clientWidth * devicePixelRatio, canvas.clientHeight * devicePixelRatio];
    const context = canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    const { found, spotlight, preview, asked } = this.#looks;
    const [points, labels] = [this.#onScreen(), preview ?? this.#looks.labels];
    const size = (points.length > 800 ? 2.2 : 3.2) * Math.min(2, this.#zoom.scale ** 0.3);
    points.forEach(([x, y], i) => {
      const isDim = (found && !found.has(this.#rows[i])) || (spotlight !== null && labels[i] !== spotlight);
      context.globalAlpha = isDim ? 0.08 : 0.8;
      drawMark(context, labels[i], x, y, found && !isDim ? 1.5 * size : size);
    });
    context.globalAlpha = 1;
    const ends = asked.map((row) => points[this.#rows.indexOf(row)]).filter(Boolean);
    Object.assign(context, { strokeStyle: "#22272e", lineWidth: 1.6 });
    for (const [x, y] of ends) {
      context.beginPath();
      context.arc(x, y, 8, 0, 2 * Math.PI);
      context.stroke();
    }
    context.setLineDash([3, 4]);
    context.beginPath();
    ends.forEach(([x, y]) => context.lineTo(x, y));
    context.stroke();
    context.setLineDash([]);
    if (!preview) this.#drawNames(context, points);
  }

  /** The largest clusters come first, and a name that would cover another is left out. */
  #drawNames(context, points) {
    const { labels, names, spotlight } = this.#looks;
    const taken = [];
    Object.assign(context, { font: "600 11px system-ui, Arial, sans-serif", textAlign: "center", textBaseline: "middle" });
    for (const [cluster, name] of names.filter(([cluster]) => spotlight === null || cluster === spotlight)) {
      const own = points.filter((_, i) => labels[i] === cluster);
      const text = name.length > LONGEST_LABEL ? `${name.slice(0, LONGEST_LABEL - 1)}…` : name;
      const half = context.measureText(text).width / 2 + 5;
      const [middle, y] = above(own);
      const x = Math.min(Math.max(middle, half + 1), this.canvas.clientWidth - half - 1);
      const room = 18 + (names.length > 12) * 14;
      if (!(Math.abs(x - middle) <= half) || taken.some((box) => Math.abs(box.x - x) < box.half + half && Math.abs(box.y - y) < room)) continue;
      taken.push({ x, y, half });
      Object.assign(context, { fillStyle: "#ffffffd9", strokeStyle: colour(cluster), lineWidth: 1 });
      context.beginPath();
      context.roundRect(x - half, y - 8, 2 * half, 16, 4);
      context.fill();
      context.stroke();
      context.fillStyle = "#22272e";
      context.fillText(text, x, y + 0.5);
    }
  }
}
