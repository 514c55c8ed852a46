// Draws the strongest links at the size of the screen, so that labels stay readable.

import { fill, html, svg } from "../dom.js";
import { clipped, counted } from "../format.js";
import { layOut } from "./layout.js";

const NODE_HEIGHT = 28;
const NODE_PADDING = 11;
const LABEL_SIZE = 13;
const WIDEST_LABEL = 150;
const LEAST_WIDTH = 240; // in which any label fits
const NARROW = 520;

export function namesOf(edge) {
  return [edge.subject_id, edge.related_agent_id, edge.object_id, edge.token_id].filter(
    (name) => name !== null,
  );
}

/** `edges` come strongest first. Returns the element, and a function that highlights a name. */
export function picture(edges, onChoose, signal) {
  const element = html("figure.card.picture");
  let [drawn, chosen, drawnWidth] = [null, null, 0];

  const resizing = new ResizeObserver(() => requestAnimationFrame(redraw));
  function redraw() {
    if (!element.clientWidth || element.clientWidth === drawnWidth) return;
    drawnWidth = element.clientWidth;
    drawn = draw(element, edges, onChoose);
    highlight(chosen);
  }
  function highlight(name) {
    chosen = name;
    if (drawn) markNeighbours(drawn, name);
  }
  resizing.observe(element);
  signal.addEventListener("abort", () => resizing.disconnect());
  return { element, highlight };
}

/** An edge links each pair of its names. Of several between two names, the strongest counts. */
function strongestLinks(edges, mostNames) {
  const [names, links] = [[], new Map()];
  for (const edge of edges) {
    const linked = [...new Set(namesOf(edge))];
    const added = linked.filter((name) => !names.includes(name));
    if (!edge.weight || linked.length < 2 || names.length + added.length > mostNames) continue;
    names.push(...added);
    const indices = linked.map((name) => names.indexOf(name));
    for (const from of indices) {
      for (const to of indices.filter((index) => index > from)) {
        if (!links.has(`${from} ${to}`))
          links.set(`${from} ${to}`, { from, to, weight: edge.weight });
      }
    }
  }
  return { names, links: [...links.values()] };
}

function draw(figure, edges, onChoose) {
  const width = Math.max(figure.clientWidth, LEAST_WIDTH);
  const { names, links } = strongestLinks(edges, width < NARROW ? 14 : 32);
  if (!links.length) {
    fill(figure, html("figcaption", "No edge links two names, so there is nothing to draw."));
    return null;
  }
  const { places, height } = layOut(labelBoxes(names, figure), links, width);
  const lines = links.map((link) => lineOf(link, places, Math.abs(links[0].weight)));
  const nodes = places.map((place) => nodeOf(place, onChoose));
  const summary = `The strongest links between ${counted(names.length, "name")}.`;
  fill(
    figure,
    svg(
      "svg",
      {
        viewBox: `0 0 ${width} ${height}`,
        "font-size": LABEL_SIZE,
        role: "group",
        "aria-label": "Picture of the graph",
      },
      lines,
      nodes,
    ),
    html("figcaption", summary, " A thicker line is stronger, and a dashed one is negative."),
  );
  return { names, links, lines, nodes };
}

function labelBoxes(names, figure) {
  const ruler = html("canvas").getContext("2d");
  ruler.font = `${LABEL_SIZE}px ${getComputedStyle(figure).fontFamily}`;
  return names.map((name) => {
    let label = name;
    for (let length = 40; ruler.measureText(label).width > WIDEST_LABEL; length--)
      label = clipped(name, length);
    return {
      name,
      label,
      width: ruler.measureText(label).width + 2 * NODE_PADDING,
      height: NODE_HEIGHT,
    };
  });
}

function lineOf({ from, to, weight }, places, strongest) {
  const [a, b] = [places[from], places[to]];
  const thickness = 0.75 + (2.75 * Math.abs(weight)) / strongest;
  return svg(weight < 0 ? "line.negative" : "line", {
    x1: a.x,
    y1: a.y,
    x2: b.x,
    y2: b.y,
    "stroke-width": thickness,
  });
}

function nodeOf({ name, label, x, y, width, height }, onChoose) {
  function onkeydown(event) {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    onChoose(name);
  }
  return svg(
    "g.node",
    { role: "button", tabindex: 0, "aria-label": name, onclick: () => onChoose(name), onkeydown },
    svg("title", name),
    svg("rect", { x: x - width / 2, y: y - height / 2, width, height, rx: height / 2 }),
    svg("text", { x, y }, label),
  );
}

function markNeighbours({ names, links, lines, nodes }, name) {
  const chosen = names.indexOf(name);
  const touching = links.filter(({ from, to }) => from === chosen || to === chosen);
  const near = new Set(touching.flatMap(({ from, to }) => [from, to]));
  lines.forEach((line, index) => line.classList.toggle("near", touching.includes(links[index])));
  nodes.forEach((node, index) => {
    node.classList.toggle("near", near.has(index));
    node.setAttribute("aria-pressed", index === chosen);
  });
}
