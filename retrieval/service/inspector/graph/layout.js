// Places labelled boxes so that linked ones are near each other and none overlap.
// It uses no randomness, so the same graph always gives the same picture.

const ITERATIONS = 150;
const GAP = 14;
const USUAL_HEIGHT = 480;
const AIRINESS = 2.75; // the picture's area, as a multiple of the boxes'
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));

/**
 * Gives the `height` of the picture, and as `places` the boxes with their centres.
 * Boxes have a `width` and a `height`, and links the indices `from` and `to`.
 */
export function layOut(boxes, links, width) {
  const points = byStress(distancesBetween(boxes.length, links));
  const area = boxes.reduce((sum, box) => sum + (box.width + GAP) * (box.height + GAP), 0);
  let height = Math.max((AIRINESS * area) / width, Math.min(60 * boxes.length, USUAL_HEIGHT));
  for (; ; height *= 1.25) {
    const frame = { width, height: Math.round(height) };
    const places = withoutOverlap(stretched(alongLongerSide(points, frame), boxes, frame), frame);
    if (places) return { places, height: frame.height };
  }
}

/** How many links lie between each pair (Floyd and Warshall). */
function distancesBetween(count, links) {
  const indices = [...Array(count).keys()];
  const distances = indices.map((a) => indices.map((b) => (a === b ? 0 : Infinity)));
  for (const { from, to } of links) distances[from][to] = distances[to][from] = 1;
  for (const via of indices) {
    for (const row of distances) {
      for (const b of indices) row[b] = Math.min(row[b], row[via] + distances[via][b]);
    }
  }
  // Unconnected parts stay close, or they would squeeze the rest into a corner.
  const apart = Math.max(2, 0.7 * Math.max(...distances.flat().filter(Number.isFinite)));
  return distances.map((row) => row.map((each) => (each === Infinity ? apart : each)));
}

/** Stress majorisation: each point in turn moves to where the others' distances would have it. */
function byStress(distances) {
  const points = distances.map((_, index) => onSpiral(index, 1));
  for (let iteration = 0; iteration < ITERATIONS; iteration++) {
    points.forEach((point, a) => {
      const sum = { x: 0, y: 0, weight: 0 };
      points.forEach((other, b) => {
        if (a === b) return;
        const weight = distances[a][b] ** -2;
        const scale = distances[a][b] / (Math.hypot(point.x - other.x, point.y - other.y) || 1);
        sum.x += weight * (other.x + scale * (point.x - other.x));
        sum.y += weight * (other.y + scale * (point.y - other.y));
        sum.weight += weight;
      });
      points[a] = { x: sum.x / sum.weight, y: sum.y / sum.weight };
    });
  }
  return points;
}

/** Turns the points so that their principal axis lies along the frame's longer side. */
function alongLongerSide(points, frame) {
  const mean = (measure) => points.reduce((sum, point) => sum + measure(point), 0) / points.length;
  const covariance = (a, b) => mean((p) => p[a] * p[b]) - mean((p) => p[a]) * mean((p) => p[b]);
  const axis =
    Math.atan2(2 * covariance("x", "y"), covariance("x", "x") - covariance("y", "y")) / 2;
  const angle = (frame.width < frame.height ? Math.PI / 2 : 0) - axis;
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  return points.map(({ x, y }) => ({ x: x * cos - y * sin, y: x * sin + y * cos }));
}

/** Fills the frame. A place counts in part by its rank, which opens up a crowded middle. */
function stretched(points, boxes, frame) {
  const along = (axis, side) => {
    const values = points.map((point) => point[axis]);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    return values.map((value, index) => {
      const rank = values.filter((other) => other < value).length / (values.length - 1);
      const share = high - low < 0.01 ? 0.5 : ((value - low) / (high - low) + rank) / 2;
      const margin = boxes[index][side] / 2 + GAP + 1;
      return margin + share * (frame[side] - 2 * margin);
    });
  };
  const [xs, ys] = [along("x", "width"), along("y", "height")];
  return boxes.map((box, index) => ({ ...box, x: xs[index], y: ys[index] }));
}

/** Null if the frame is too small. */
function withoutOverlap(boxes, frame) {
  const placed = [];
  for (const box of boxes) {
    const moved = atNearestFreePlace(box, placed, frame);
    if (!moved) return null;
    placed.push(moved);
  }
  return placed;
}

function atNearestFreePlace(box, placed, frame) {
  for (let step = 0; step < 20_000; step++) {
    const offset = onSpiral(step, 4);
    const moved = { ...box, x: box.x + offset.x, y: box.y + offset.y };
    if (isInside(moved, frame) && !placed.some((other) => overlap(moved, other))) return moved;
  }
  return null;
}

function onSpiral(step, spacing) {
  const radius = spacing * Math.sqrt(step);
  return { x: radius * Math.cos(step * GOLDEN_ANGLE), y: radius * Math.sin(step * GOLDEN_ANGLE) };
}

function isInside({ x, y, width, height }, frame) {
  return (
    Math.min(x, frame.width - x) >= (width + GAP) / 2 &&
    Math.min(y, frame.height - y) >= (height + GAP) / 2
  );
}

function overlap(a, b) {
  return (
    Math.abs(a.x - b.x) < (a.width + b.width) / 2 + GAP &&
    Math.abs(a.y - b.y) < (a.height + b.height) / 2 + GAP
  );
}
