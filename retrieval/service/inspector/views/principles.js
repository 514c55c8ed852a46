// What the agent must keep in mind, and the lessons that its experiences support.

import { get } from "../api.js";
import { html } from "../dom.js";
import { clipped, counted, spaced } from "../format.js";
import {
  badge,
  excerpt,
  fullText,
  gauge,
  recordLink,
  shortName,
  timeOf,
} from "../parts/records.js";
import { heading, section } from "../parts/shell.js";
import { batchedList, emptyState, growingList, loaded, pageOf } from "../parts/states.js";
import { may } from "../session.js";

const BAND_TONES = { bound: "bad", core_value: "good" };

export function principlesView(_, signal) {
  const principles = loaded("the principles", () => get("principles", {}, signal), principleList);
  return [
    heading(
      "Principles",
      "What the agent must keep in mind. They lead each context, and a bound is never left out.",
    ),
    html(
      "div.columns",
      section("By weight", principles),
      may("values.read") && section("Lessons", lessons(signal)),
    ),
  ];
}

function principleList({ principles }) {
  if (principles.length) return batchedList(html("ul.rows.gauged"), principles, principleRow);
  return emptyState(
    "No principles yet",
    "An admin's key sets one with PUT /v1/principles/{profile}/{key}.",
  );
}

function principleRow({ profile, key, fact_type, weight, band, l1, l2, l3 }) {
  return html(
    "li",
    gauge("Weight", weight),
    html(
      "div",
      l1 && html("h3.record-title", { dir: "auto" }, clipped(l1, 300)),
      l2 && fullText(l2),
      l3 && fullText(l3, "p.stored.quiet"),
      html(
        "p.byline",
        badge(spaced(band), BAND_TONES[band]),
        recordLink(`~principle:${profile}:${key}`, shortName(profile), " / ", shortName(key)),
        html("span", "type ", shortName(fact_type)),
      ),
    ),
  );
}

function lessons(signal) {
  const fetchPage = async (cursor) =>
    pageOf(await get("values", { cursor, limit: 20 }, signal), "values");
  return loaded("the lessons", fetchPage, (page) =>
    page.items.length
      ? growingList(html("ul.rows"), page, fetchPage, lessonRow)
      : emptyState("No lessons yet", "A lesson is kept when a cluster of experiences supports it."),
  );
}

function lessonRow({ id, text, time, axis, member_ids }) {
  const support = html("span", `from ${counted(member_ids.length, "experience")}`);
  return html(
    "li.summary",
    recordLink(id, excerpt(text)),
    html("p.byline", badge(spaced(axis)), support, timeOf(time)),
  );
}
