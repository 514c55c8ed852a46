// The form that adds a record or corrects one.

import { get, newIdempotencyKey, recordPath, request } from "../api.js";
import { html } from "../dom.js";
import { TIME_ZONE, wallClock } from "../format.js";
import { withLineEndsOf } from "../line-ends.js";
import { field, input, jsonObject, select, textarea } from "../parts/forms.js";
import { confirmWrite } from "../parts/messages.js";
import { owningKind } from "../parts/records.js";
import { heading } from "../parts/shell.js";
import { emptyState, loaded, perform } from "../parts/states.js";
import { go, href } from "../router.js";
import { session } from "../session.js";

// A type of field makes a control for a stored value, and reads a value from what was typed.
const TEXT = {
  control: (name, text) =>
    textarea(name, text, { rows: 6, required: true, class: "stored", "data-start": true }),
  read: (typed, stored) => withLineEndsOf(stored ?? "", typed),
};
const LINE = {
  control: (name, text) => (/[\r\n]/.test(text) ? textarea : input)(name, text), // an input drops line ends
  read: (typed, stored) => TEXT.read(typed, stored).trim(), // a phone's keyboard adds spaces
};
const LIST = {
  control: (name, items) => textarea(name, items?.join("\n"), { rows: 2 }),
  read: (typed) => typed.split("\n").map((item) => item.trim()).filter(Boolean),
};
const TIME = {
  control: (name, time) =>
    input(name, time && wallClock(time), {
      type: "datetime-local",
      step: 1,
      required: Boolean(time),
    }),
  read: (typed) => new Date(typed).toISOString(),
};
const VISIBILITY = {
  control: (name, value) =>
    select(name, value, { public: "Public", group: "Group", room: "Room", private: "Private" }),
  read: (typed) => typed,
};
const OBJECT = {
  control: (name, value = {}) =>
    textarea(name, Object.keys(value).length ? JSON.stringify(value, null, 2) : "", {
      rows: 4,
      class: "code",
    }),
  read: (typed) => jsonObject("The metadata", typed),
};

const USUAL_FIELDS = [
  { name: "text", label: "Text", type: TEXT },
  { name: "actor", label: "Actor", type: LINE, hint: "Who said or did it." },
  { name: "thread", label: "Thread", type: LINE, hint: "Its conversation." },
  { name: "time", label: "Time", type: TIME, hint: `In ${TIME_ZONE}. By default, now.` },
];
const RARER_FIELDS = [
  { name: "title", label: "Title", type: LINE },
  { name: "kind", label: "Kind", type: LINE, hint: "Such as event, fact or document." },
  { name: "source", label: "Source", type: LINE, hint: "An address or a place to cite." },
  { name: "key", label: "Key", type: LINE, hint: "The latest record with a key is current." },
  { name: "key_scope", label: "Key scope", type: LINE, hint: "Whose key it is." },
  {
    name: "expires",
    label: "Expires",
    type: LINE,
    hint: "An ISO time, or a duration such as 30d.",
  },
  { name: "keywords", label: "Keywords", type: LIST, hint: "One on each line." },
  { name: "replaces", label: "Replaces", type: LIST, hint: "Ids of records, one on each line." },
  { name: "audience", label: "Audience", type: LIST, hint: "Groups or rooms, one on each line." },
  { name: "visibility", label: "Visibility", type: VISIBILITY },
  { name: "metadata", label: "Metadata", type: OBJECT, hint: "A JSON object." },
];
export const EDITABLE_FIELDS = [...USUAL_FIELDS, ...RARER_FIELDS];

export function addView(_, signal) {
  // One for all attempts, so that a retry after a lost answer adds nothing twice.
  const headers = { "Idempotency-Key": newIdempotencyKey() };
  async function save(body) {
    const { id } = await request("POST", "records", { body, headers });
    if (!signal.aborted) go(href("record", { id }), { replace: true });
    confirmWrite("Added the record.");
  }
  return [
    heading("Add a record", "Only the text is required."),
    recordForm({}, "Add", save, href("browse")),
  ];
}

export function correctView({ id = "" }, signal) {
  const back = href("record", { id });
  async function save(body) {
    const changed = EDITABLE_FIELDS.filter(({ name }) => name in body).map(({ label }) =>
      label.toLowerCase(),
    );
    if (!changed.length) throw new Error("Nothing was changed.");
    await request("PATCH", recordPath(id), { body });
    if (!signal.aborted) go(back, { replace: true });
    confirmWrite(
      `Corrected the ${new Intl.ListFormat("en").format(changed)}. The old version is in the history.`,
    );
  }
  return [
    heading(
      "Correct a record",
      "What it says now stays in its history, and is no longer searched.",
    ),
    owningKind(id)
      ? emptyState(
          "This record cannot be corrected here",
          `It belongs to the memory's ${owningKind(id)}s.`,
        )
      : loaded(
          "the record",
          () => get(recordPath(id), {}, signal),
          (record) => recordForm(record, "Save correction", save, back),
        ),
  ];
}

/** Or a slip in a group's name would put the record beyond its author's reach. */
function checkStaysVisible({ visibility, audience }) {
  const { groups } = session.holder;
  if (!["group", "room"].includes(visibility) || !audience?.length) return;
  if (audience.some((name) => groups.includes(name))) return;
  const own = groups.length ? `Its groups are ${groups.join(", ")}.` : "It is in no group.";
  throw new Error(`This key is not in that audience, and would not see the record again. ${own}`);
}

/** `save` gets only the fields that were changed, with null for one that was emptied. */
function recordForm(record, saveLabel, save, cancelTarget) {
  const entries = EDITABLE_FIELDS.map(({ name, label, type, hint }) => {
    const control = type.control(name, record[name]);
    // Read back, since a control normalises line ends and cannot hold every time.
    return { name, type, control, initial: control.value, element: field(label, control, hint) };
  });
  function changes() {
    const touched = entries.filter(({ control, initial }) => control.value !== initial);
    const valueOf = ({ name, type, control }) =>
      control.value.trim() ? type.read(control.value, record[name]) : null;
    return Object.fromEntries(touched.map((entry) => [entry.name, valueOf(entry)]));
  }
  function onsubmit(event) {
    event.preventDefault();
    perform(button, outlet, "Could not save the record", async () => {
      const body = changes();
      checkStaysVisible({ ...record, ...body });
      await save(body);
    });
  }

  const elements = entries.map((entry) => entry.element);
  const button = html("button.primary", saveLabel);
  const outlet = html("div.outlet");
  return html(
    "form.card.editor",
    { onsubmit },
    html("div.fields", elements.slice(0, USUAL_FIELDS.length)),
    html(
      "details",
      html("summary", "More fields"),
      html("div.fields", elements.slice(USUAL_FIELDS.length)),
    ),
    outlet,
    html("div.actions", button, html("a.button.plain", { href: cancelTarget }, "Cancel")),
  );
}
