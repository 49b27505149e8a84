// The pieces that several pages are made of.

import { h } from "../dom.js";
import { count, sentence } from "../format.js";
import { addressOf, changed } from "../route.js";

export const link = (key, text = key.split("/").at(-1)) =>
  h("a", { href: addressOf(key), title: key.replace("/", " ") }, text);
export const empty = (...text) => h("p.empty", text);
export const mistake = (text) => h("p.mistake", { role: "alert" }, sentence(text));
export const badge = (status) => h("span.badge", { "data-status": status }, status);

/** A count that leads to the workloads which it counts. */
export const counted = (number, href) => (number ? h("a", { href }, count(number)) : h("span.muted", "0"));

export const card = (title, tools, ...content) =>
  h("section.card", { "aria-label": title, "data-key": title }, h("header", h("h2", title), tools), content);

export function heading(kind, name, path, ...beside) {
  const steps = path.map((step) => [step, h("span", { "aria-hidden": "true" }, "/")]);
  return h("div.heading", h("nav.path", { "aria-label": "Path" }, steps, h("span", kind)), h("h1", name), beside);
}

export function tile(label, number, note, href, tone) {
  const parts = [h("span.label", { "data-status": tone }, label), h("strong", count(number)), h("span.muted", note)];
  return href ? h("a.tile", { href }, parts) : h("div.tile", parts);
}

/** Pairs of term and description, less those that have none. */
export function facts(pairs) {
  const present = pairs.filter(([, value]) => value || value === 0);
  return h("dl.facts", present.map(([term, value]) => h("div", h("dt", term), h("dd", value))));
}

/** A column is `[header, cell(row), classes]`, and the first one names its row. */
export function table(columns, rows, keyOf = (row) => row.key) {
  const headers = columns.map(([header, , classes]) => h("th", { scope: "col", class: classes }, header));
  const cells = (row) => columns.map(([header, cell, classes], index) =>
    h(index ? "td" : "th", { scope: !index && "row", class: classes, "data-label": header }, cell(row)));
  return h("div.scroll", h("table",
    h("thead", h("tr", headers)),
    h("tbody", rows.map((row) => h("tr", { "data-key": keyOf(row) }, cells(row))))));
}

export function pager({ items, total, page, pages, start }, parameter = "page") {
  if (pages === 1) return null;
  const step = (label, to) => {
    const isReal = to >= 1 && to <= pages && to !== page;
    // It stays a link at the end of the list, so that the focus is not lost there.
    const href = changed({ [parameter]: isReal ? to : page });
    return h("a.button", { href, "aria-disabled": !isReal && "true" }, label);
  };
  return h("nav.pager", { "aria-label": "Pages" },
    h("span.muted", `${count(start + 1)}–${count(start + items.length)} of ${count(total)}`),
    step("First", 1), step("Previous", page - 1), step("Next", page + 1), step("Last", pages));
}

export function searchField(name, value, label, resets = "page") {
  const typing = { autocomplete: "off", autocapitalize: "off", spellcheck: "false", maxlength: 512 };
  return h("input", { type: "search", name, value, placeholder: label, "aria-label": label, "data-resets": resets, ...typing });
}

/** Options are `[value, text]`. A value that came with a link is offered even if it is not among them. */
export function choice(name, value = "", label, options) {
  const all = options.some(([each]) => each === value) ? options : [...options, [value, value]];
  return h("select", { name, "aria-label": label },
    all.map(([each, text]) => h("option", { value: each, selected: each === value }, text)));
}

/** Links that set one parameter. Options are `[value, ...content]`. */
export function tabs(name, value, label, options, resets = {}) {
  const tab = ([each, ...content]) => h("a",
    { href: changed({ [name]: each, ...resets }), "aria-current": each === value && "true", "data-key": each }, content);
  return h("nav.tabs", { "aria-label": label }, options.map(tab));
}
