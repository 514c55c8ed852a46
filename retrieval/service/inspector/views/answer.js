// A search's response: the verdict and the hits, beside the account of how they were found.

import { html } from "../dom.js";
import { clipped, counted, decimal, spaced } from "../format.js";
import { announce } from "../parts/messages.js";
import { facts, gauge, recordSummary } from "../parts/records.js";
import { section } from "../parts/shell.js";
import { batchedList, emptyState, failure } from "../parts/states.js";
import { go } from "../router.js";
import { passesSection, rejectedSection } from "./trace.js";

const COVERAGE = {
  direct: {
    bars: 3,
    tone: "good",
    title: "Direct coverage",
    meaning: "The hits very likely hold the answer.",
  },
  partial: {
    bars: 2,
    tone: "warn",
    title: "Partial coverage",
    meaning: "The hits may hold only a part of the answer.",
  },
  indirect: {
    bars: 1,
    tone: "warn",
    title: "Indirect coverage",
    meaning: "The hits are at most loosely related to the question.",
  },
  none: {
    bars: 0,
    tone: "bad",
    title: "No coverage",
    meaning: "The answer is probably not in the records searched.",
  },
};

export function answer(response, signal) {
  const { hits, degraded } = response;
  const coverage = COVERAGE[response.coverage] ?? {
    bars: 0,
    tone: "warn",
    title: response.coverage,
    meaning: "",
  };
  announce(`${counted(hits.length, "hit")}. ${coverage.title}. ${coverage.meaning}`);
  return [
    verdict(response, coverage),
    degraded &&
      failure("Part of the search failed, so hits may be missing", { message: degraded }, () =>
        go(location.hash),
      ),
    remarks(response),
    html(
      "div.columns",
      html("div", hitsSection(response), rejectedSection(response.rejected, signal)),
      passesSection(response),
    ),
  ];
}

function verdict(response, { bars, tone, title, meaning }) {
  const wasCached = ["hit", "semantic"].includes(response.cache);
  return html(
    `section.verdict.${tone}`,
    { "aria-label": "Coverage" },
    html(
      "span.signal",
      [1, 2, 3].map((bar) => html(bar <= bars ? "span.lit" : "span")),
    ),
    html("div", html("h2", title), html("p", meaning)),
    facts({
      Confidence: decimal(response.confidence),
      "Read as": spaced(response.classification),
      Rejected: response.rejected.length.toLocaleString(),
      Took: `${Math.ceil(response.elapsed_ms).toLocaleString()} ms${wasCached ? ", cached" : ""}`,
    }),
  );
}

function remarks({ notes, relaxations, truncated }) {
  const remark = (label, ...text) => html("li", html("strong", label), html("span", text));
  const all = [
    ...relaxations.map(({ before, after }) =>
      remark("Relaxed", html("bdi", before), " → ", html("bdi", after)),
    ),
    ...notes.map((note) => remark("Note", clipped(note, 1000))),
    ...(truncated
      ? [remark("Cut short", "More records match. Raise “Most hits” in the search options.")]
      : []),
  ];
  return all.length > 0 && html("ul.remarks", { "aria-label": "Notes" }, all);
}

function hitsSection({ hits, coverage }) {
  if (!hits.length) {
    return section(
      "Hits",
      emptyState(
        "No hits",
        "The search ran, and no record fitted. Try other words, or fewer constraints.",
      ),
    );
  }
  const list = batchedList(html("ol.rows.hits"), hits, hitRow);
  if (coverage !== "none") return section("Hits", list);
  return section(
    "Nearest records",
    html("p.quiet", "These came closest, and are unlikely to answer the question."),
    list,
  );
}

function hitRow(hit) {
  const reasons = hit.why.map((reason) => html("li", clipped(reason, 200)));
  return html(
    "li",
    gauge("Score", hit.score),
    html("div", recordSummary(hit), html("ul.reasons", { "aria-label": "Reasons" }, reasons)),
  );
}
