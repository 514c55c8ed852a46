// How a record looks wherever it is listed.

import { fill, html, moveFocusTo } from "../dom.js";
import { clipped, counted, decimal, moment } from "../format.js";
import { href } from "../router.js";
import { may } from "../session.js";

const EXCERPT_LENGTH = 400;
const NAME_LENGTH = 48;
const FOLDED_LENGTH = 4000;
const OTHER_KINDS = /^~(option|principle|value|experience|episode):/;

/** The other kind of memory that owns this id, such as "option", if any does. */
export const owningKind = (id) => id.match(OTHER_KINDS)?.[1];

/** Isolated, so that right-to-left text does not reorder what is around it. */
export const shortName = (name) => html("bdi", clipped(name, NAME_LENGTH));

/** `tone` is "good", "warn", "bad" or "neutral". */
export const badge = (label, tone = "neutral") => html(`span.badge.${tone}`, label);

export const timeOf = (time, format = moment) =>
  html("time", { datetime: time, title: time }, format(time));

export function recordLink(id, ...content) {
  const label = content.length ? content : html("code", shortName(id));
  return may("records.read")
    ? html("a", { href: href("record", { id }) }, label)
    : html("span", label);
}

export function threadLink(thread) {
  if (!may("records.read")) return shortName(thread);
  return html("a.thread", { href: href("browse", { thread, order: "oldest" }) }, shortName(thread));
}

export function excerpt(text, length = EXCERPT_LENGTH) {
  const withoutBlankLines = clipped(text.trim(), length).replace(/\n\s+/g, "\n");
  return html("span.stored.excerpt", { dir: "auto" }, withoutBlankLines || "(blank)");
}

/** All of a text, of which the end waits behind a button if it is long. */
export function fullText(text, selector = "p.stored") {
  const shown = html(selector, { dir: "auto" }, clipped(text, FOLDED_LENGTH));
  if (text.length <= FOLDED_LENGTH) return shown;
  function onclick({ target }) {
    moveFocusTo(fill(shown, text));
    target.remove();
  }
  return [
    shown,
    html("button.unfold", { onclick }, `Show all ${counted(text.length, "character")}`),
  ];
}

export function byline(record, { showTime = true, showThread = true } = {}) {
  return html(
    "p.byline",
    record.actor && html("strong", shortName(record.actor)),
    showTime && record.time && timeOf(record.time),
    showThread && record.thread && threadLink(record.thread),
    record.kind && record.kind !== "event" && badge(shortName(record.kind)),
    record.visibility && badge(record.visibility),
    record.superseded && badge("superseded", "warn"),
    record.relaxed && badge("outside the constraint", "warn"),
  );
}

/** The title and the text as a link to the record, and the byline. */
export function recordSummary(record, options) {
  const title =
    record.title && html("span.record-title", { dir: "auto" }, clipped(record.title, 160));
  const link = recordLink(record.id, title, excerpt(record.passage || record.text));
  return html("div.summary", link, byline(record, options));
}

/** A number, over a bar that is full at 1. */
export function gauge(label, value) {
  return html(
    "span.gauge",
    { title: label },
    html("span.unseen", `${label} `),
    decimal(value),
    bar(Math.abs(value)),
  );
}

export function bar(share) {
  const element = html("span.bar");
  element.style.setProperty("--share", Math.min(share, 1)); // the policy forbids only the attribute
  return element;
}

/** A description list of the entries that have a value. */
export function facts(entries) {
  const given = Object.entries(entries).filter(([, value]) => value || value === 0);
  return html(
    "dl.facts",
    given.map(([name, value]) => html("div", html("dt", name), html("dd", value))),
  );
}
