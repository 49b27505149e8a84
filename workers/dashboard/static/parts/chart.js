// Admitted and pending workloads over time. Each has a scale of its own, as a backlog can dwarf what runs.

import { get } from "../api.js";
import { h, show } from "../dom.js";
import { clock, compact, count } from "../format.js";
import { card, tabs } from "./widgets.js";

const WINDOWS = { "5m": 60000, "1h": 600000, "24h": 14400000 };
const SERIES = ["Admitted", "Pending"];
const [WIDTH, HEIGHT] = [1000, 100];

let drawn;
let pointer = null;

export async function loadChart(key, { window = "5m" }) {
  const trend = await get("trend", { key, window });
  return () => {
    drawn = trend;
    const windows = Object.keys(WINDOWS).map((name) => [name, name]);
    return card("Admitted and pending", tabs("window", window, "Period", windows),
      h("div.charts", SERIES.map((name, index) => chart(name, index + 1, trend, WINDOWS[window]))));
  };
}

function chart(name, column, { points, start, end }, tickMs) {
  const across = (at) => (at - start) / (end - start);
  const peak = Math.max(0, ...points.map((point) => point[column]));
  const top = roundUp(peak);
  const [x, y] = [(at) => (WIDTH * across(at)).toFixed(1), (value) => (HEIGHT * (1 - value / top)).toFixed(1)];
  const steps = points.map((point, index) => `V${y(point[column])}H${x(points[index + 1]?.[0] ?? end)}`).join("");
  const [first = [end, 0, 0]] = points;
  const summary = `${name}: ${count(points.at(-1)?.[column] ?? 0)} now, at most ${count(peak)}`;
  return h("figure.chart", { "data-status": name, "data-column": column },
    h("figcaption", h("span.label", { "data-status": name }, name), h("output", { "aria-live": "off" })),
    h("svg.plot", { role: "img", "aria-label": `${summary}. Arrow keys move through time.`, tabindex: 0 },
      [0, 0.5, 1].map((part) => [
        h("line.grid", { x1: 0, x2: "100%", y1: percent(part), y2: percent(part) }),
        h("text", { x: -8, y: percent(part), dy: "0.32em", "text-anchor": "end" }, compact(top * (1 - part))),
      ]),
      ticks(start, end, tickMs).map((at) =>
        h("text", { x: percent(across(at)), y: "100%", dy: "1.5em", "text-anchor": "middle" }, clock(at, false))),
      h("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none" },
        h("path.area", { d: `M${x(first[0])},${HEIGHT}${steps}V${HEIGHT}Z` }),
        h("path.edge", { d: `M${x(first[0])},${y(first[column])}${steps}` })),
      h("line.cursor", { y1: 0, y2: "100%" })));
}

const percent = (part) => `${(100 * part).toFixed(2)}%`;

/** A top for the scale whose half is a round number too. */
function roundUp(peak) {
  const magnitude = 10 ** Math.floor(Math.log10(Math.max(1, peak)));
  return [1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10].map((step) => step * magnitude).find((top) => top >= peak && top % 2 === 0);
}

function ticks(start, end, everyMs) {
  const offset = new Date(end).getTimezoneOffset() * 60000;
  const found = [];
  for (let at = Math.ceil((start - offset) / everyMs) * everyMs + offset; at <= end; at += everyMs) found.push(at);
  return found;
}

/** Shows the figures at the time that is pointed at, or else the latest. */
export function followPointer() {
  for (const figure of document.querySelectorAll(".chart")) {
    const at = drawn.start + (pointer ?? 1) * (drawn.end - drawn.start);
    const value = drawn.points.findLast(([time]) => time <= at)?.[figure.dataset.column];
    const reading = h("strong", value === undefined ? "no data" : count(value));
    show(figure.querySelector("output"), reading, pointer === null ? " now" : ` at ${clock(at)}`);
    const cursor = figure.querySelector(".cursor");
    cursor.setAttribute("visibility", pointer === null ? "hidden" : "visible");
    for (const end of ["x1", "x2"]) cursor.setAttribute(end, percent(pointer ?? 1));
  }
}

function pointAt(part) {
  if (part === pointer) return;
  pointer = part === null ? null : Math.min(1, Math.max(0, part));
  followPointer();
}

document.addEventListener("pointermove", ({ target, clientX }) => {
  const box = target.closest?.(".plot")?.getBoundingClientRect();
  pointAt(box ? (clientX - box.left) / box.width : null);
});
document.addEventListener("focusout", () => pointAt(null));
document.addEventListener("keydown", (event) => {
  const step = { ArrowLeft: -0.02, ArrowRight: 0.02 }[event.key];
  if (step && !event.altKey && event.target.matches(".plot")) pointAt((pointer ?? 1) + step);
});
