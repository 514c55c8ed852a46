// Loading, empty and failed: each looks like neither of the others.

import { fill, html, moveFocusTo } from "../dom.js";
import { capitalised } from "../format.js";
import { reportFailure } from "./messages.js";

const BATCH = 50;

export const loading = (label) => html("p.loading", { role: "status" }, `${label}…`);

export function emptyState(title, explanation, ...actions) {
  return html("div.empty", html("p.title", title), html("p.quiet", explanation), actions);
}

export function failure(title, error, retry) {
  return html(
    "div.failure",
    { role: "alert" },
    html("p.title", title),
    html("p", capitalised(String(error.message))),
    retry && html("button", { type: "button", onclick: retry }, "Try again"),
  );
}

/** An element that shows `render(await fetch())`. `subject` is a noun, such as "the records". */
export function loaded(subject, fetch, render) {
  const region = html("div.region");
  async function attempt() {
    if (region.contains(document.activeElement)) moveFocusTo(region); // its button is about to go
    fill(region, loading(`Loading ${subject}`));
    try {
      const answer = await fetch();
      if (region.isConnected) fill(region, render(answer));
    } catch (error) {
      fill(region, failure(`Could not load ${subject}`, error, attempt));
    }
    region.dispatchEvent(new Event("loaded", { bubbles: true }));
  }
  attempt();
  return region;
}

/** Fills `list` with a page of `{ items, next }`, and offers those that `fetchPage(next)` gives. */
export function growingList(list, firstPage, fetchPage, renderItem) {
  const footer = html("div.more");
  function append({ items, next }) {
    const rows = items.map(renderItem);
    list.append(...rows);
    const more = async () => {
      const [first] = append(await fetchPage(next));
      if (first) moveFocusTo(first);
    };
    fill(footer, next != null && actionButton("Show more", "Could not load more", more));
    return rows;
  }
  append(firstPage);
  return [list, footer];
}

/** The same for items that have all come, and may be too many to draw at once. */
export function batchedList(list, items, renderItem) {
  const pageAt = (start) => ({
    items: items.slice(start, start + BATCH),
    next: start + BATCH < items.length ? start + BATCH : null,
  });
  return growingList(list, pageAt(0), pageAt, renderItem);
}

/** The page of a list route's answer. */
export const pageOf = (answer, name) => ({ items: answer[name], next: answer.next_cursor });

/** Runs `action` unless it is running already, and shows its failure in `outlet`. */
export async function perform(button, outlet, failureTitle, action) {
  if (button.hasAttribute("aria-disabled")) return;
  button.setAttribute("aria-disabled", "true"); // `disabled` would drop the focus
  fill(outlet);
  try {
    await action();
  } catch (error) {
    if (outlet.isConnected)
      fill(outlet, failure(failureTitle, error)).scrollIntoView({ block: "nearest" });
    else if (error.name !== "AbortError") reportFailure(`${failureTitle}: ${error.message}`);
  } finally {
    button.removeAttribute("aria-disabled");
  }
}

export function actionButton(label, failureTitle, action) {
  const outlet = html("div.outlet");
  const button = html(
    "button",
    { onclick: () => perform(button, outlet, failureTitle, action) },
    label,
  );
  return [button, outlet];
}
