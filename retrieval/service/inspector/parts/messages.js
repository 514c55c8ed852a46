// The two live regions: one that everybody sees, and one for screen readers alone.

import { fill, html, moveFocusTo } from "../dom.js";
import { session } from "../session.js";

const confirmation = document.getElementById("confirmation");
const announcement = document.getElementById("announcement");

/** Says what a write did. It stays until it is dismissed or the view is left. */
export function confirmWrite(message) {
  if (!session.holder) return; // the write ended after signing out
  const dismiss = () => {
    fill(confirmation);
    moveFocusTo(document.querySelector("h1"));
  };
  fill(confirmation, html("div.toast", html("p", message), html("button.plain", { onclick: dismiss }, "Dismiss")));
}

export function announce(message) {
  fill(announcement, message);
}

export function clearMessages() {
  fill(confirmation);
  fill(announcement);
}
