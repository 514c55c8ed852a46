import { html } from "../dom.js";
import { field, input } from "../parts/forms.js";
import { brand } from "../parts/shell.js";
import { perform } from "../parts/states.js";

const FITS_IN_A_HEADER = /^[!-~]+$/;

export function signInView(signIn, message) {
  const key = input("key", "", {
    type: "password",
    required: true,
    placeholder: "rp_…",
    class: "code",
  });
  const button = html("button.primary", "Sign in");
  const outlet = html("div.outlet", message && html("p.notice", { role: "alert" }, message));

  async function tryKey() {
    const typed = key.value.trim();
    if (!FITS_IN_A_HEADER.test(typed))
      throw new Error("That is not a key. A key is one word that starts with rp_.");
    await signIn(typed);
  }
  function onsubmit(event) {
    event.preventDefault();
    perform(button, outlet, "Could not sign in", tryKey);
  }

  return html(
    "main.gate",
    brand(),
    html("h1", "See what your agent remembers, and why."),
    html(
      "form.card",
      { onsubmit },
      field("Key", key, "This tab keeps it until you sign out or close it."),
      outlet,
      button,
    ),
    html(
      "p.quiet",
      "The service prints a first key when it creates a store. For another, run ",
      html("code", "recallplan keys create"),
      ".",
    ),
  );
}
