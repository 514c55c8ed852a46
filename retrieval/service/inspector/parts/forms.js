// Labelled controls, and the forms whose values live in the address.

import { parseJson } from "../api.js";
import { html } from "../dom.js";
import { go, href } from "../router.js";

export function input(name, value, attributes = {}, tag = "input") {
  const control = html(tag, { id: `field-${name}`, name, autocomplete: "off", ...attributes });
  if (!attributes.type) control.dir = "auto";
  control.value = value ?? "";
  return control;
}

export const textarea = (name, value, attributes) => input(name, value, attributes, "textarea");

/** `choices` maps values to labels. */
export function select(name, value, choices) {
  const option = ([each, label]) =>
    html("option", { value: each, selected: each === value }, label);
  return html("select", { id: `field-${name}`, name }, Object.entries(choices).map(option));
}

export function field(label, control, hint) {
  if (hint) control.setAttribute("aria-describedby", `${control.id}-hint`);
  return html(
    "div.field",
    html("label", { for: control.id }, label),
    control,
    hint && html("small", { id: `${control.id}-hint` }, hint),
  );
}

/** Sending it goes to `view`, with the controls' values as the parameters. */
export function routeForm(view, label, ...content) {
  function onsubmit(event) {
    event.preventDefault();
    go(href(view, Object.fromEntries(new FormData(event.target))));
  }
  return html("form", { role: "search", "aria-label": label, onsubmit }, content);
}

export function jsonObject(subject, text) {
  let value;
  try {
    value = parseJson(text);
  } catch (error) {
    throw new Error(`${subject} is not valid JSON: ${error.message}`);
  }
  if (Object.getPrototypeOf(value ?? 0) === Object.prototype) return value;
  throw new Error(`${subject} must be a JSON object, in curly brackets.`);
}

export function jsonFilterField(where) {
  const placeholder = '{"metadata.team": "ops"}';
  return field(
    "Filter as JSON",
    input("where", where, { placeholder, class: "code", spellcheck: "false" }),
  );
}

/** The API's filter for the parameters of a form, or null if they are all empty. */
export function filterOf({ thread, actor, kind, where }) {
  const named = Object.entries({ thread, actor, kind }).filter(([, value]) => value);
  const clauses = named.map(([name, value]) => ({ [name]: value }));
  if (where?.trim()) clauses.push(jsonObject("The filter", where));
  return clauses.length > 1 ? { $and: clauses } : (clauses[0] ?? null);
}
