// What a search ran, and what it turned away.

import { recordsWithIds } from "../api.js";
import { html } from "../dom.js";
import { clipped, counted, spaced } from "../format.js";
import { badge, bar, byline, excerpt, recordLink } from "../parts/records.js";
import { section } from "../parts/shell.js";
import { growingList, loaded } from "../parts/states.js";
import { may } from "../session.js";

const PASS_KINDS = {
  text: "By words",
  vector: "By meaning",
  title: "By title",
  newest: "Newest",
  oldest: "Oldest",
  neighbours: "Nearby turns",
};
const REASONS = {
  tenant: "another tenant's",
  where: "fails the filter",
  time_range: "outside the dates",
  as_of: "too recent",
  no_source: "has no source",
  time_phrase: "outside the question's time",
  excluded_actor: "by an excluded actor",
  min_score: "scores too low",
  unverifiable: "lacks a field to test",
};
const REJECTED_AT_ONCE = 8;
const LONGEST_QUERY = 6000; // bytes of ids in one address, which a proxy may limit to 8 KB

export function passesSection({ passes, steps }) {
  const rounds = [...new Set(passes.map((pass) => pass.round))];
  const most = Math.max(1, ...passes.map((pass) => pass.found));
  const round = (number) => [
    html("h3", html("span", `Round ${number}`), html("span", "Found")),
    html(
      "ol.passes",
      passes.filter((pass) => pass.round === number).map((pass) => passRow(pass, most)),
    ),
  ];
  return section(
    "Passes",
    html(
      "div.card.trace",
      rounds.length ? rounds.map(round) : html("p.quiet", "No pass had to run."),
      steps.length > 0 && [html("h3", "Models"), html("ol.passes", steps.map(stepRow))],
    ),
  );
}

function passRow({ kind, purpose, query, filter, found, error }, most) {
  return html(
    found || error ? "li" : "li.fruitless",
    html("p", html("strong", PASS_KINDS[kind] ?? kind), " ", html("span.quiet", purpose)),
    error
      ? badge("failed", "bad")
      : html("span.found", bar(found / most), found, html("span.unseen", " found")),
    (query || filter) &&
      html(
        "code",
        html("bdi", clipped(query, 200)),
        filter && html("em", `${query && " "}if ${clipped(filter, 200)}`),
      ),
    error && html("p.error", error),
  );
}

function stepRow({ name, outcome, error, elapsed_ms }) {
  return html(
    "li",
    html("p", html("strong", name), " ", html("span.quiet", outcome)),
    html("span.found", `${Math.ceil(elapsed_ms)} ms`),
    error && html("p.error", error),
  );
}

export function rejectedSection(rejected, signal) {
  if (!rejected.length)
    return section("Rejected", html("p.quiet", "No candidate broke a constraint."));
  const counts = new Map();
  for (const { constraint } of rejected) counts.set(constraint, (counts.get(constraint) ?? 0) + 1);
  const rule = ([constraint, count]) =>
    html(
      "p.quiet",
      `${counted(count, "candidate")} broke the constraint `,
      html("code", clipped(constraint, 300)),
    );
  const fetchPage = (start) => rejectedPage(rejected, start, signal);
  const list = (page) => growingList(html("ul.rows.rejected"), page, fetchPage, rejectedRow);
  return section(
    "Rejected",
    [...counts].map(rule),
    loaded("the rejected records", () => fetchPage(0), list),
  );
}

/** Rejections have only ids, so each page looks its records up. */
async function rejectedPage(rejected, start, signal) {
  const page = rejected.slice(start, start + REJECTED_AT_ONCE);
  const ids = () => page.map((each) => each.id);
  while (page.length > 1 && encodeURIComponent(JSON.stringify(ids())).length > LONGEST_QUERY)
    page.pop();
  const records = may("records.read") ? await recordsWithIds(ids(), signal) : [];
  const end = start + page.length;
  return {
    items: page.map((each) => ({ ...each, record: records.find(({ id }) => id === each.id) })),
    next: end < rejected.length ? end : null,
  };
}

function rejectedRow({ id, reason, record }) {
  const details = byline(record ?? {});
  details.append(badge(REASONS[reason] ?? spaced(reason), "bad"));
  return html(
    "li.summary",
    record ? recordLink(id, excerpt(record.text, 160)) : recordLink(id),
    details,
  );
}
