// The skills that the agent can reuse.

import { get } from "../api.js";
import { html } from "../dom.js";
import { clipped, counted, decimal } from "../format.js";
import { badge, excerpt, facts, recordLink, shortName, timeOf } from "../parts/records.js";
import { heading } from "../parts/shell.js";
import { emptyState, growingList, loaded, pageOf } from "../parts/states.js";

export function optionsView(_, signal) {
  const fetchPage = async (cursor) =>
    pageOf(await get("options", { cursor, limit: 24 }, signal), "options");
  const render = (page) =>
    page.items.length
      ? growingList(html("ol.cards"), page, fetchPage, optionCard)
      : emptyState(
          "No options yet",
          "An agent creates one, or learns it from a run that went well.",
        );
  return [
    heading("Options", "Skills worth reusing, the most useful first."),
    loaded("the options", fetchPage, render),
  ];
}

function optionCard({
  id,
  description,
  payload,
  utility,
  start_state,
  final_state,
  outcomes,
  uses,
  renewed,
  expired,
}) {
  return html(
    "li.card",
    html(
      "div.summary",
      html("h2", recordLink(`~option:${id}`, excerpt(description, 200))),
      html(
        "p.byline",
        html("code", shortName(id)),
        html("span", "renewed ", timeOf(renewed)),
        expired && badge("expired", "warn"),
      ),
    ),
    payloadOf(payload),
    facts({ From: stateOf(start_state), To: stateOf(final_state) }),
    html(
      "footer",
      facts({
        Utility: decimal(utility),
        Success: outcomes ? `${Math.round(100 * outcomes.success)}%` : "untried",
        Runs: outcomes?.count ?? 0,
        Uses: uses,
      }),
    ),
  );
}

function stateOf(state) {
  if (Array.isArray(state))
    return html("span.quiet", `a vector of ${counted(state.length, "number")}`);
  return state && html("bdi", clipped(state, 200));
}

function payloadOf(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  const text = new TextDecoder().decode(bytes);
  const isText = text && !/[\0-\x08\ufffd]/.test(text);
  return isText
    ? html("pre", clipped(text, 400))
    : html("pre.quiet", `${counted(bytes.length, "byte")} of binary data`);
}
