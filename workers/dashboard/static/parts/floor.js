// Draws domains as boxes of cells, a cell for each leaf. A box is a few paths however many cells it has, so that
// 10,000 nodes cost a few thousand elements.

import { h } from "../dom.js";
import { amount, plural } from "../format.js";

const PARTS = { taken: "in use", marked: "this workload", stranded: "stranded", idle: "idle", closed: "takes no pods" };
const SIDES = [[64, 44], [400, 26], [2500, 14], [Infinity, 8]];
const WIDEST = 1100;

export const floorLegend = (hasMarked) => h("ul.legend", { "aria-label": "Legend" },
  Object.entries(PARTS).filter(([part]) => hasMarked || part !== "marked").map(([part, text]) => h(`li.${part}`, text)));

/** The shares of a cell, from the bottom up. */
function shares([taken, capacity, marked, isOpen]) {
  const whole = Math.max(taken, capacity);
  if (!whole) return [["closed", 1]];
  const rest = isOpen ? (taken ? "stranded" : "idle") : "closed";
  return [["marked", marked / whole], ["taken", (taken - marked) / whole], [rest, (whole - taken) / whole]];
}

/** One cell on its side, for a table's row. With `onlyTaken`, what is free has no colour. */
export function fillBar(taken, capacity, isOpen, onlyTaken = false) {
  let start = 0;
  const piece = ([part, share]) => {
    start += share;
    return share > 0 && h(`rect.${part}`, { x: `${100 * (start - share)}%`, width: `${100 * share}%`, height: "100%", "data-key": part });
  };
  return h("svg.bar", { "aria-hidden": "true" }, shares([taken, capacity, 0, isOpen]).slice(0, onlyTaken ? -1 : undefined).map(piece));
}

function cellsPicture({ cells, names }, side, columns, resource) {
  const pitch = side + (side > 20 ? 3 : 1);
  const corner = (index) => [(index % columns) * pitch, Math.floor(index / columns) * pitch];
  const outlines = {};
  cells.forEach((cell, index) => {
    const [x, y] = corner(index);
    let top = y + side;
    for (const [part, share] of shares(cell).filter(([, share]) => share > 0)) {
      const height = share * side;
      top -= height;
      outlines[part] = `${outlines[part] ?? ""}M${x} ${top.toFixed(1)}h${side}v${height.toFixed(1)}h-${side}z`;
    }
  });
  const tip = (name, index) => {
    const [[x, y], [taken, capacity]] = [corner(index), cells[index]];
    return h("rect.tip", { x, y, width: side, height: side },
      h("title", `${name}: ${amount(resource, taken)} of ${amount(resource, capacity)} in use`));
  };
  const [width, height] = [Math.min(columns, cells.length), Math.ceil(cells.length / columns)].map((each) => (each - 1) * pitch + side);
  return h("svg", { width, height, viewBox: `0 0 ${width} ${height}`, "aria-hidden": "true" },
    Object.entries(outlines).map(([part, d]) => h(`path.${part}`, { d, "data-key": part })), names?.map(tip));
}

function freeOf(groups) {
  const open = groups.flatMap((group) => group.cells).filter((cell) => cell[3]);
  return open.reduce((free, [taken, capacity]) => free + Math.max(0, capacity - taken), 0);
}

/** `hrefOf(path)` is the address of a domain. */
export function floor({ groups, levels, resource }, hrefOf) {
  const total = groups.reduce((sum, group) => sum + group.cells.length, 0);
  const side = SIDES.find(([most]) => total <= most)[1];
  const largest = Math.max(...groups.map((group) => group.cells.length));
  const widest = Math.floor(WIDEST / (side + 3));
  const columns = groups.length === 1 ? widest : Math.min(widest, Math.ceil(Math.sqrt(largest)));
  const free = (some) => `${amount(resource, freeOf(some))} free`;
  const box = (group) => {
    const picture = cellsPicture(group, side, columns, resource);
    if (!group.path.length) return h("div.box", picture);
    const name = group.path.at(-1);
    const title = `${levels.at(-2)} ${name}: ${free([group])}, ${plural(group.cells.length, levels.at(-1))}`;
    return h("a.box", { href: hrefOf(group.path), title, "aria-label": title, "data-key": name, "data-marked": group.cells.some((cell) => cell[2]) },
      side > 8 && h("span.caption", h("span.cut", name), side > 14 && h("span.muted", free([group]))), picture);
  };
  const sections = Map.groupBy(groups, (group) => group.path.slice(0, -1).join("/"));
  return h("div.floor", { "data-is-dense": side === 8 }, [...sections].map(([name, members]) => h("section", { "data-key": name },
    name && h("h3", h("a", { href: hrefOf(members[0].path.slice(0, -1)) }, `${levels.at(-3)} ${name}`), " ", h("span.muted", free(members))),
    h("div.boxes", members.map(box)))));
}
