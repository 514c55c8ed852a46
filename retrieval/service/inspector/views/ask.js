// The question and its options.

import { request } from "../api.js";
import { html } from "../dom.js";
import { TIME_ZONE, windowOfDays } from "../format.js";
import { field, filterOf, input, jsonFilterField, routeForm, select } from "../parts/forms.js";
import { loaded } from "../parts/states.js";
import { href } from "../router.js";
import { answer } from "./answer.js";

const MODES = {
  "": "Auto: up to 2 rounds",
  direct: "Direct: 1 round",
  agentic: "Agentic: up to 3 rounds",
};
const RELAXING = {
  "": "Widen the question's dates",
  yes: "Loosen any constraint",
  no: "Loosen nothing",
};
const EXAMPLES = ["What's new?", "What did we decide last week?", "What did we discuss yesterday?"];

export function askView(parameters, signal) {
  const search = async () => request("POST", "search", { body: searchBody(parameters), signal });
  const isAsked = Boolean(parameters.q?.trim());
  return [
    html(isAsked ? "h1.unseen" : "h1.opening", "Ask the memory"),
    questionForm(parameters),
    isAsked ? loaded("the answer", search, (response) => answer(response, signal)) : introduction(),
  ];
}

function searchBody(parameters) {
  const { q, k, mode, relax, tz, from, to, min_score } = parameters;
  return {
    query: q,
    k: k ? Number(k) : null,
    mode: mode || null,
    relax: relax ? relax === "yes" : null,
    min_score: min_score ? Number(min_score) : null,
    tz: tz || TIME_ZONE,
    where: filterOf(parameters),
    ...windowOfDays(from, to),
  };
}

function questionForm({ q, ...options }) {
  const question = input("q", q, {
    required: true,
    "aria-label": "Question",
    placeholder: "Type a question",
    enterkeyhint: "search",
    "data-start": !q,
  });
  const fields = html(
    "div.fields",
    field(
      "Most hits",
      input("k", options.k, { type: "number", min: 1, max: 1000, placeholder: "10" }),
    ),
    field(
      "Lowest score",
      input("min_score", options.min_score, { type: "number", min: 0, max: 1, step: "any" }),
    ),
    field("Mode", select("mode", options.mode, MODES)),
    field("If nothing fits", select("relax", options.relax, RELAXING)),
    field("From", input("from", options.from, { type: "date" })),
    field("To", input("to", options.to, { type: "date" })),
    field("Time zone of the question", input("tz", options.tz, { placeholder: TIME_ZONE })),
    jsonFilterField(options.where),
  );
  const names = [...fields.querySelectorAll("[name]")].map((control) => control.name);
  const inUse = names.filter((name) => options[name]).length;
  const summary = html("summary", "Search options", inUse > 0 && ` (${inUse} set)`);
  return routeForm(
    "ask",
    "Ask the memory",
    html("div.question", question, html("button.primary", { id: "ask" }, "Ask")),
    html(
      "details.options",
      { open: document.querySelector("details.options")?.open },
      summary,
      fields,
    ),
  );
}

function introduction() {
  const point = (title, text) => html("li", html("h2", title), html("p.quiet", text));
  return [
    html(
      "p.examples",
      html("span.quiet", "Try"),
      EXAMPLES.map((q) => html("a.chip", { href: href("ask", { q }) }, q)),
    ),
    html(
      "ul.introduction",
      point(
        "Coverage",
        "A search always has some nearest records. Coverage says whether they are likely to hold the answer.",
      ),
      point(
        "Hits and reasons",
        "Each hit says why it is there: shared words, close meaning, its speaker or its time.",
      ),
      point(
        "Passes and rejections",
        "See every query that ran, and each record that a constraint turned away.",
      ),
    ),
  ];
}
