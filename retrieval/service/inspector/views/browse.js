// The records in order of time. The filters and the page's cursor are in the address.

import { get } from "../api.js";
import { html } from "../dom.js";
import { TIME_ZONE, clock, counted, day, windowOfDays } from "../format.js";
import { field, filterOf, input, jsonFilterField, routeForm, select } from "../parts/forms.js";
import { announce } from "../parts/messages.js";
import { recordSummary, shortName, timeOf } from "../parts/records.js";
import { heading } from "../parts/shell.js";
import { emptyState, loaded } from "../parts/states.js";
import { href } from "../router.js";
import { may } from "../session.js";

const PAGE_SIZE = 50;
const FILTERS = ["thread", "actor", "kind", "from", "to", "where"];
const ORDERS = { "": "Newest first", oldest: "Oldest first" };
const roomy = matchMedia("(min-width: 56rem)");

export function browseView(parameters, signal) {
  const { thread, from, to, order, cursor } = parameters;
  async function fetchPage() {
    const filter = filterOf(parameters);
    const where = filter && JSON.stringify(filter);
    const query = { where, cursor, limit: PAGE_SIZE, oldest_first: order === "oldest" };
    return get("records", { ...query, ...windowOfDays(from, to) }, signal);
  }
  return [
    heading(
      thread ? ["Thread ", shortName(thread)] : "Browse",
      `Records in order of time, shown in ${TIME_ZONE}.`,
    ),
    html(
      "div.browser",
      filterForm(parameters),
      loaded("the records", fetchPage, (page) => timeline(page, parameters)),
    ),
  ];
}

const filtersInUse = (parameters) => FILTERS.filter((name) => parameters[name]).length;

function filterForm(parameters) {
  const { thread, actor, kind, from, to, order, where } = parameters;
  const inUse = filtersInUse(parameters);
  const form = routeForm(
    "browse",
    "Filters",
    html(
      "div.fields",
      field("Thread", input("thread", thread)),
      field("Actor", input("actor", actor)),
      field("Kind", input("kind", kind)),
      field("Order", select("order", order, ORDERS)),
      field("From", input("from", from, { type: "date" })),
      field("To", input("to", to, { type: "date" })),
      jsonFilterField(where),
    ),
    html(
      "div.actions",
      html("button.primary", { id: "apply" }, "Apply"),
      inUse > 0 && html("a.button.plain", { href: href("browse") }, "Clear"),
    ),
  );
  return html(
    "details.filters",
    { open: roomy.matches },
    html("summary", "Filters", inUse > 0 && ` (${inUse} set)`),
    form,
  );
}

function timeline({ records, next_cursor }, parameters) {
  announce(
    `${counted(records.length, "record")}${next_cursor ? ", and more on the next page" : ""}.`,
  );
  if (!records.length) return nothingListed(parameters);
  const pageLink = (label, cursor) =>
    html("a.button", { href: href("browse", { ...parameters, cursor }) }, label);
  return [
    !parameters.thread && threadChips(records, parameters),
    byDay(records).map(([title, ofDay]) => [
      html("h2.day", title),
      html(
        "ol.timeline",
        ofDay.map((record) => timelineRow(record, parameters)),
      ),
    ]),
    html(
      "nav.actions",
      { "aria-label": "Pages" },
      parameters.cursor && pageLink("First page", null),
      next_cursor ? pageLink("Next page", next_cursor) : html("p.quiet", "That is all of them."),
    ),
  ];
}

function timelineRow(record, { thread }) {
  return html(
    "li",
    timeOf(record.time, clock),
    recordSummary(record, { showTime: false, showThread: !thread }),
  );
}

function byDay(records) {
  const days = new Map(records.map((record) => [day(record.time), []]));
  for (const record of records) days.get(day(record.time)).push(record);
  return [...days];
}

function threadChips(records, parameters) {
  const threads = [...new Set(records.map((record) => record.thread).filter(Boolean))].slice(0, 12);
  const target = (thread) =>
    href("browse", { ...parameters, thread, order: "oldest", cursor: null });
  const chips = threads.map((thread) =>
    html("a.chip", { href: target(thread) }, shortName(thread)),
  );
  return chips.length > 0 && html("p.examples", html("span.quiet", "Threads on this page"), chips);
}

function nothingListed(parameters) {
  if (filtersInUse(parameters) || parameters.cursor) {
    const all = html("a.button", { href: href("browse") }, "Show all records");
    return emptyState(
      "No record matches",
      "A thread, an actor or a kind has to match exactly, capitals too.",
      all,
    );
  }
  const add =
    may("records.write") && html("a.button.primary", { href: href("add") }, "Add the first record");
  return emptyState("Nothing is remembered yet", "What an agent stores will be listed here.", add);
}
