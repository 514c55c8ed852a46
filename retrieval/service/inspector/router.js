// Routes are `#/view?name=value`. An id is a parameter, so it may hold any character.

let show = () => {};
let visit = null; // names the entry of the browser's history that is shown
const scrollOfVisit = new Map();

export function href(view, parameters = {}) {
  const query = String(new URLSearchParams(Object.entries(parameters).filter(([, x]) => x)));
  return `#/${view}${query && "?"}${query}`;
}

export function currentRoute() {
  const [, view, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  return { view, parameters: Object.fromEntries(new URLSearchParams(query)) };
}

/** `listener` gets how far the page was scrolled, if this is a return to it, and else 0. */
export function onNavigation(listener) {
  show = listener;
  history.scrollRestoration = "manual"; // the browser would scroll before the content has come
  addEventListener("hashchange", arrive);
  noteVisit();
}

/** Shows the route at once, and afresh if it is the current one. */
export function go(target, { replace = false } = {}) {
  history[replace || target === location.hash ? "replaceState" : "pushState"](null, "", target);
  arrive();
}

/** For a view that has already changed itself. */
export function updateAddress(target) {
  history.replaceState(history.state, "", target);
}

function arrive() {
  scrollOfVisit.set(visit, scrollY);
  noteVisit();
  show(scrollOfVisit.get(visit) ?? 0);
}

function noteVisit() {
  visit = history.state ?? Math.random();
  history.replaceState(visit, "");
}
