// Who and what is linked: a picture, the neighbours of one name, and every edge as text.

import { get, request } from "../api.js";
import { fill, html } from "../dom.js";
import { counted, spaced } from "../format.js";
import { namesOf, picture } from "../graph/picture.js";
import { field, input } from "../parts/forms.js";
import { announce, confirmWrite } from "../parts/messages.js";
import { gauge, recordLink, shortName } from "../parts/records.js";
import { heading, section } from "../parts/shell.js";
import { actionButton, emptyState, growingList, loaded, pageOf } from "../parts/states.js";
import { go, href, updateAddress } from "../router.js";
import { may } from "../session.js";

const EDGES_AT_ONCE = 100;
const SOURCES_SHOWN = 3;

export function graphView({ name }, signal) {
  const fetchEdges = (cursor) => get("graph/edges", { cursor, limit: EDGES_AT_ONCE }, signal);
  function render(first) {
    if (!first.total) {
      const explanation =
        "Extraction links the names that occur together in public records, so that a search can hop between them.";
      return emptyState("No links yet", explanation, extractButton(signal));
    }
    const fetchPage = async (cursor) => pageOf(await fetchEdges(cursor), "edges");
    const list = growingList(html("ol.rows.edges"), pageOf(first, "edges"), fetchPage, edgeRow);
    return [
      explorer(first.edges, name, signal),
      html("details.all-edges", html("summary", `${counted(first.total, "edge")}, as text`), list),
    ];
  }
  return [
    heading("Graph", "Who and what is linked. A search follows the strongest links."),
    loaded("the graph", fetchEdges, render),
  ];
}

function extractButton(signal) {
  async function extract() {
    const { count } = await request("POST", "graph/extract");
    if (!signal.aborted) go(location.hash);
    confirmWrite(
      count
        ? `Read ${counted(count, "new record")} for names to link.`
        : "There were no new public records to read.",
    );
  }
  return may("graph.write") && actionButton("Extract links", "Could not extract links", extract);
}

function explorer(edges, firstName, signal) {
  const panel = html("div", html("p.quiet", "Choose a name in the picture, or look one up."));
  const lookup = input("name", "");
  const drawing = picture(edges, choose, signal);
  function choose(name) {
    lookup.value = name;
    drawing.highlight(name);
    updateAddress(href("graph", { name }));
    fill(panel, neighbourList(name, signal));
  }
  if (firstName) choose(firstName);

  const form = html(
    "form.lookup",
    { role: "search", "aria-label": "Names", onsubmit },
    field("Name", lookup),
    html("button", "Look up"),
  );
  function onsubmit(event) {
    event.preventDefault();
    if (lookup.value.trim()) choose(lookup.value);
  }
  return html(
    "div.columns",
    html("div", drawing.element, html("div.actions", extractButton(signal))),
    section("Neighbours", form, panel),
  );
}

function neighbourList(name, signal) {
  const fetchPage = async (cursor) =>
    pageOf(
      await get("graph/neighbours", { name, cursor, depth: 2, limit: 12 }, signal),
      "neighbours",
    );
  return loaded("the neighbours", fetchPage, (page) => {
    announce(`${name}: ${counted(page.items.length, "neighbour")} listed.`);
    return [
      page.items.length
        ? growingList(html("ol.rows.neighbours"), page, fetchPage, neighbourRow)
        : html("p.quiet", "Nothing is linked to ", shortName(name), "."),
      may("search") &&
        html(
          "p.more",
          html("a", { href: href("ask", { q: name }) }, "Ask about ", shortName(name)),
        ),
    ];
  });
}

function neighbourRow({ name, strength, path }) {
  const through = path.slice(1, -1).map((step) => html("span.quiet", " through ", shortName(step)));
  return html(
    "li",
    html("p", html("a", { href: href("graph", { name }) }, shortName(name)), through),
    gauge("Strength", strength),
  );
}

function edgeRow(edge) {
  const names = namesOf(edge).flatMap((name, index) => [index > 0 && " — ", html("bdi", name)]);
  const hidden = edge.sources.length - SOURCES_SHOWN;
  return html(
    "li",
    gauge("Weight", edge.weight),
    html("p", names.length ? names : "The agent itself"),
    html(
      "p.byline",
      html("span", spaced(edge.edge_kind)),
      edge.sources.slice(0, SOURCES_SHOWN).map((id) => recordLink(id)),
      hidden > 0 && html("span", `and ${hidden} more`),
    ),
  );
}
