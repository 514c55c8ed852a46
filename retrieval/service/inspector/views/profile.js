// What the memory holds to be true of someone, and the records that are pinned.

import { get } from "../api.js";
import { html } from "../dom.js";
import { field, input, routeForm } from "../parts/forms.js";
import { recordSummary } from "../parts/records.js";
import { heading, section } from "../parts/shell.js";
import { batchedList, emptyState, loaded } from "../parts/states.js";
import { session } from "../session.js";

export function profileView({ asker }, signal) {
  const noFacts = emptyState(
    "No lasting facts yet",
    "They come from statements such as “I am vegan”, and from records of the kind preference.",
  );
  const noPins = emptyState(
    "Nothing is pinned",
    "A pinned record is in each of your contexts, whatever the question.",
  );
  const profile = loaded(
    "the profile",
    () => get("profile", { asker: asker || null }, signal),
    listOr(noFacts),
  );
  const pins = loaded("the pins", () => get("pins", {}, signal), listOr(noPins));
  const whose = field("Whose profile", input("asker", asker, { placeholder: session.holder.user }));
  return [
    heading("Profile", "What someone has said of themselves that is still true."),
    routeForm(
      "profile",
      "Choose a person",
      html("div.lookup", whose, html("button", { id: "show" }, "Show")),
    ),
    html("div.columns", section("Facts and preferences", profile), section("Pinned by you", pins)),
  ];
}

function listOr(empty) {
  const row = (record) => html("li", recordSummary(record));
  return ({ records }) => (records.length ? batchedList(html("ul.rows"), records, row) : empty);
}
