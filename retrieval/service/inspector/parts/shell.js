// What surrounds every view: the sections, and who is signed in.

import { html, moveFocusTo } from "../dom.js";
import { spaced } from "../format.js";
import { href } from "../router.js";
import { may, session } from "../session.js";

export function brand() {
  return html("span.brand", "recallplan");
}

export function shell({ tabs, current, main, signOut }) {
  const { user, tenant, role } = session.holder;
  const tab = (view) =>
    html("a", { href: href(view.name), "aria-current": view === current && "page" }, view.title);
  const skip = () => moveFocusTo(main.querySelector("h1"));
  return [
    html(
      "header.masthead",
      html("button.skip", { onclick: skip }, "Skip to the content"),
      brand(),
      html("nav", { "aria-label": "Sections" }, tabs.map(tab)),
      html("p.holder", html("bdi", user), html("span", html("bdi", tenant), ` · ${spaced(role)}`)),
      may("records.write") && html("a.button", { href: href("add") }, "Add record"),
      html("button.plain", { onclick: signOut }, "Sign out"),
    ),
    main,
  ];
}

export function heading(title, description) {
  return html("div.heading", html("h1", title), description && html("p.quiet", description));
}

export function section(title, ...content) {
  return html("section", { "aria-label": title }, html("h2", title), content);
}
