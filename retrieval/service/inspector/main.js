// Signs in and out, and shows the view that the address names.

import { request } from "./api.js";
import { fill, html, moveFocusTo } from "./dom.js";
import { clearMessages } from "./parts/messages.js";
import { shell } from "./parts/shell.js";
import { emptyState, failure, loading } from "./parts/states.js";
import { currentRoute, href, onNavigation, updateAddress } from "./router.js";
import { beginSession, endSession, may, session, storedKey } from "./session.js";
import { askView } from "./views/ask.js";
import { browseView } from "./views/browse.js";
import { addView, correctView } from "./views/editor.js";
import { graphView } from "./views/graph.js";
import { optionsView } from "./views/options.js";
import { principlesView } from "./views/principles.js";
import { profileView } from "./views/profile.js";
import { recordView } from "./views/record.js";
import { signInView } from "./views/sign-in.js";

// `render(parameters, signal)` returns a view's content. The signal aborts when the view is left.
const VIEWS = [
  { name: "ask", title: "Ask", needs: "search", render: askView, isTab: true },
  { name: "browse", title: "Browse", needs: "records.read", render: browseView, isTab: true },
  { name: "profile", title: "Profile", needs: "records.read", render: profileView, isTab: true },
  {
    name: "principles",
    title: "Principles",
    needs: "principles.read",
    render: principlesView,
    isTab: true,
  },
  { name: "options", title: "Options", needs: "options.read", render: optionsView, isTab: true },
  { name: "graph", title: "Graph", needs: "graph.read", render: graphView, isTab: true },
  { name: "record", title: "Record", needs: "records.read", render: recordView },
  { name: "add", title: "Add a record", needs: "records.write", render: addView },
  { name: "correct", title: "Correct a record", needs: "records.write", render: correctView },
];
const KEY_REFUSED = "Your key no longer works. It may have been revoked. Sign in with another.";

const page = document.getElementById("page");
let leaving = new AbortController();

function leaveView() {
  leaving.abort();
  leaving = new AbortController();
  clearMessages();
}

async function signIn(key) {
  beginSession(key, await request("GET", "me", { key }));
  showView();
}

function signOut() {
  updateAddress(href("")); // it may hold a question or an id
  showSignIn();
}

function showSignIn(message) {
  endSession();
  leaveView();
  document.title = "Sign in · recallplan";
  fill(page, signInView(signIn, message)).querySelector("input").focus();
}

async function resume(key) {
  fill(page, html("main.gate", loading("Signing in")));
  try {
    await signIn(key);
  } catch (error) {
    if (error.status === 401) return showSignIn(KEY_REFUSED);
    const other = html("button", { onclick: () => showSignIn() }, "Use another key");
    fill(
      page,
      html(
        "main.gate",
        failure("Could not sign in", error, () => resume(key)),
        other,
      ),
    );
  }
}

// Each navigation builds new elements, so a late response can only fill some that are gone.
function showView(scrolled = 0) {
  if (!session.holder) return;
  leaveView();
  const { view: name, parameters } = currentRoute();
  const tabs = VIEWS.filter((each) => each.isTab && may(each.needs));
  const view = name ? VIEWS.find((each) => each.name === name) : (tabs[0] ?? VIEWS[0]);
  const main = html("main", contentOf(view, parameters));
  const focused = document.activeElement?.id;

  document.title = `${view?.title ?? "No such page"} · recallplan`;
  fill(page, shell({ tabs, current: view, main, signOut }));
  scrollTo(0, 0);
  if (scrolled) scrollOnceLoaded(main, scrolled);

  // A form that was sent keeps the focus in its control.
  const control =
    (focused && document.getElementById(focused)) || main.querySelector("[data-start]");
  control?.focus();
  if (!main.contains(document.activeElement)) moveFocusTo(main.querySelector("h1"));
}

function contentOf(view, parameters) {
  if (!view)
    return [
      html("h1", "No such page"),
      emptyState("This address leads nowhere", "Choose a section above."),
    ];
  if (may(view.needs)) return view.render(parameters, leaving.signal);
  return [
    html("h1", view.title),
    emptyState("This key may not do that", `It needs the action ${view.needs}.`),
  ];
}

function scrollOnceLoaded(main, top) {
  main.addEventListener("loaded", function restore() {
    if (main.querySelector(".loading")) return;
    main.removeEventListener("loaded", restore);
    scrollTo(0, top);
  });
}

session.onRefused = () => showSignIn(KEY_REFUSED);
onNavigation(showView);
if (storedKey()) resume(storedKey());
else showSignIn();
