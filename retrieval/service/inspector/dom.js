// Builds elements. A string child is always a text node, so stored text cannot become markup.

/** As in `html("p.note", { id: "x", onclick }, "text", child)`. The attributes are optional. */
export function html(selector, ...content) {
  return build((tag) => document.createElement(tag), selector, content);
}

export function svg(selector, ...content) {
  const create = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  return build(create, selector, content);
}

/** Replaces the children. Lists are flattened, and `null`, `false` and "" are left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((each) => each || each === 0));
  return element;
}

/** For an element that is no control, such as a heading. */
export function moveFocusTo(element) {
  element.tabIndex = -1;
  element.focus({ preventScroll: true });
}

function build(create, selector, content) {
  const [tag, ...classes] = selector.split(".");
  const element = create(tag);
  if (classes.length) element.classList.add(...classes);
  const attributes = content[0]?.constructor === Object ? content.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false)
      element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, content);
}
