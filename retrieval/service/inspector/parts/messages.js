// The two live regions: one that everybody sees, and one for screen readers alone.

import { fill, html, moveFocusTo } from "../dom.js";
import { session } from "../session.js";

const confirmation = document.getElementById("confirmation");
const announcement = document.getElementById("announcement");

/** Says what a write did. It stays until it is dismissed or the view is left. */
export const confirmWrite = (message) => toast("good", message);

/** For a write that failed after its form was left. */
export const reportFailure = (message) => toast("bad", message);

function toast(tone, message) {
  if (!session.holder) return; // the write ended after signing out
  const dismiss = () => {
    fill(confirmation);
    moveFocusTo(document.querySelector("h1"));
  };
  fill(
    confirmation,
    html(
      `div.toast.${tone}`,
      html("p", message),
      html("button.plain", { onclick: dismiss }, "Dismiss"),
    ),
  );
}

export function announce(message) {
  fill(announcement, message);
}

export function clearMessages() {
  fill(confirmation);
  fill(announcement);
}
