// Building and updating the page. Strings only ever become text nodes and attribute values, never markup.

const SVG_TAGS = new Set(["svg", "g", "path", "rect", "line", "text", "title", "circle"]);

/** An element, from `tag.class.class`, optional attributes, and children. Null and false are left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  if (classes.length) element.setAttribute("class", classes.join(" "));
  for (const [name, value] of Object.entries(attributes)) {
    if (isPresent(value)) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.flat(Infinity).filter(isPresent));
  return element;
}

const isPresent = (value) => value !== null && value !== undefined && value !== false;

/** Makes `parent` hold `children`, changing as little as it can, so that focus, scroll and selection survive. */
export function show(parent, ...children) {
  patchChildren(parent, h("div", children));
}

function patchChildren(parent, model) {
  const wanted = [...model.childNodes];
  const keys = new Set(wanted.map(keyOf));
  for (const child of [...parent.childNodes]) {
    if (!keys.has(keyOf(child))) child.remove();
  }
  let next = parent.firstChild;
  for (const node of wanted) {
    let found = next;
    while (found && keyOf(found) !== keyOf(node)) found = found.nextSibling;
    if (found) patch(found, node);
    if (found && found === next) next = next.nextSibling;
    else parent.insertBefore(found ?? node, next);
  }
  while (next) {
    const surplus = next;
    next = next.nextSibling;
    surplus.remove();
  }
}

const keyOf = (node) => `${node.nodeName} ${node.dataset?.key ?? ""}`;

function patch(node, model) {
  if (node.nodeType === Node.TEXT_NODE) {
    if (node.data !== model.data) node.data = model.data;
    return;
  }
  for (const name of node.getAttributeNames()) {
    if (!model.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of model.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  const value = model.value;
  patchChildren(node, model);
  if (node.matches("input, select") && node !== document.activeElement) node.value = value;
}
