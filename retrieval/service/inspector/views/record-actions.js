// Correct, pin and delete: those that the key may do to a record.

import { fitsInPath, pinPath, recordPath, request } from "../api.js";
import { fill, html } from "../dom.js";
import { confirmWrite } from "../parts/messages.js";
import { byline, excerpt, owningKind, shortName } from "../parts/records.js";
import { perform } from "../parts/states.js";
import { go, href } from "../router.js";
import { may } from "../session.js";

const DELETING_ALSO_NEEDS = { option: "options.write", principle: "principles.write" };

export function recordActions(record, pinnedBadge, signal) {
  const [kind, mayWrite] = [owningKind(record.id), may("records.write")];
  const mayDelete = may("records.delete") && may(DELETING_ALSO_NEEDS[kind] ?? "records.delete");
  if (!mayWrite && !mayDelete) return null;
  if (!fitsInPath(record.id))
    return html(
      "p.quiet",
      "A browser cannot send this id, so change the record with the command line.",
    );
  const outlet = html("div.outlet");
  return html(
    "footer",
    html(
      "div.actions",
      mayWrite &&
        !kind &&
        html("a.button", { href: href("correct", { id: record.id }) }, "Correct"),
      mayWrite && pinButton(record.id, pinnedBadge, outlet),
      mayDelete && html("button.danger", { onclick: () => askToDelete(record, signal) }, "Delete"),
    ),
    mayWrite &&
      kind &&
      html(
        "p.quiet",
        `This record belongs to the memory's ${kind}s, so it cannot be corrected here.`,
      ),
    outlet,
  );
}

function pinButton(id, pinnedBadge, outlet) {
  const label = () => (pinnedBadge.hidden ? "Pin" : "Unpin");
  async function toggle() {
    const pin = pinnedBadge.hidden;
    await request(pin ? "PUT" : "DELETE", pinPath(id));
    pinnedBadge.hidden = !pin;
    fill(button, label());
    confirmWrite(
      pin ? "Pinned. It is now in each of your contexts." : "Unpinned. The record is still stored.",
    );
  }
  const onclick = () =>
    perform(button, outlet, `Could not ${label().toLowerCase()} the record`, toggle);
  const button = html("button", { onclick }, label());
  return button;
}

function askToDelete(record, signal) {
  async function erase() {
    await request("DELETE", recordPath(record.id));
    if (!signal.aborted) go(href("browse"), { replace: true });
    confirmWrite(["Deleted the record ", html("code", shortName(record.id)), " and its history."]);
  }
  const outlet = html("div.outlet");
  const button = html(
    "button.danger.primary",
    { onclick: () => perform(button, outlet, "Could not delete the record", erase) },
    "Delete for good",
  );
  const dialog = html(
    "dialog",
    {
      "aria-labelledby": "delete-title",
      "aria-describedby": "delete-warning",
      onclose: () => dialog.remove(),
    },
    html("h2", { id: "delete-title" }, "Delete this record?"),
    html("blockquote", excerpt(record.text), byline(record, { showThread: false })),
    html(
      "p.quiet",
      { id: "delete-warning" },
      "It will be erased with its history. This cannot be undone.",
    ),
    outlet,
    html(
      "div.actions",
      html("button", { autofocus: true, onclick: () => dialog.close() }, "Keep it"),
      button,
    ),
  );
  document.querySelector("main").appendChild(dialog).showModal();
}
