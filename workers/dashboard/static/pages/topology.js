// The nodes of a flavor or pool as their topology arranges them, and the page of one node.

import { get } from "../api.js";
import { h } from "../dom.js";
import { age, amount, count, plural, sentence } from "../format.js";
import { fillBar, floor, floorLegend } from "../parts/floor.js";
import { card, choice, empty, facts, heading, link, pager, searchField, table } from "../parts/widgets.js";
import { address, changed } from "../route.js";
import { amounts } from "./workloads.js";

const titleOf = (nodeSet) => (nodeSet.startsWith("pool:") ? nodeSet.replace(":", " ") : `flavor ${nodeSet}`);
const domainAddress = (path) => changed({ within: path.join("/"), page: "", q: "" });

function tiles({ use, levels, resource }) {
  const tile = (label, value, note, part) =>
    h("div.tile", h("span.label", { class: part && `label key ${part}` }, label), h("strong", amount(resource, value)), h("span.muted", note));
  const largest = use.levels.map((level, index) =>
    tile(`Most in one ${levels[index]}`, level.mostFree[resource] ?? 0, `free, of ${plural(level.domains, levels[index])}`));
  return h("div.tiles",
    tile("Free", use.free[resource] ?? 0, `of ${amount(resource, use.capacity[resource] ?? 0)} ${resource}`),
    tile("Stranded", use.levels.at(-1).stranded[resource] ?? 0, `free on partly used ${levels.at(-1)}s`, "stranded"),
    largest.slice(-3));
}

function leafTable({ leaves, levels, resource }) {
  const name = (leaf) => [
    leaf.node ? link(`Node/${leaf.node}`) : [leaf.path.at(-1), h("span.kind", plural(leaf.nodeCount, "node"))],
    leaf.problem && h("span.flag", leaf.problem), leaf.isTainted && h("span.kind", "tainted"),
  ];
  const parent = ({ path }) => h("a", { href: domainAddress(path.slice(0, -1)) }, path.slice(0, -1).join("/"));
  const occupants = (leaf) => [
    leaf.workloads.map(({ key, user }, index) => [index > 0 && ", ", link(`Workload/${key}`), user && h("span.muted", ` ${user}`)]),
    leaf.moreWorkloads > 0 && h("span.muted", ` and ${count(leaf.moreWorkloads)} more`),
  ];
  return table([
    [sentence(levels.at(-1)), name, "named"],
    ...(levels.length > 1 ? [[sentence(levels.at(-2)), parent, "named"]] : []),
    ["In use", (leaf) => [amount(resource, leaf.taken), h("span.muted", ` / ${amount(resource, leaf.capacity)}`)], "number"],
    [resource, (leaf) => fillBar(leaf.taken, leaf.capacity, !leaf.problem), "gauge"],
    ["Workloads", occupants, "prose fill"],
  ], leaves.items);
}

function markNote({ marked, levels }, workload) {
  const where = marked ? ` is on ${plural(marked, levels.at(-1))} here. ` : " has no place here now. ";
  return h("p.callout", { "data-tone": "idle" }, link(`Workload/${workload}`, workload), where,
    h("a", { href: changed({ workload: "", page: "" }) }, "Show all work alike"));
}

export async function topologyPage({ parameters }) {
  const { nodeSet, within, resource, workload, q, page } = parameters;
  const found = await get("topology", { nodeSet, within, resource, workload, q, page });
  if (!found.nodeSets.length) {
    const why = found.nodeCount ? "No ResourceFlavor has a Topology, so nothing is placed on the nodes." : "No nodes are known, so only quota is counted.";
    return { title: "Nodes", content: [h("h1.unseen", "Nodes"), card("Nodes", null, empty(why))] };
  }
  const { use, levels, leaves, undrawn } = found;
  const steps = within?.split("/") ?? [];
  const path = h("nav.path", { "aria-label": "Path" }, [titleOf(use.name), ...steps].map((step, depth) => [
    depth > 0 && h("span", { "aria-hidden": "true" }, "/"),
    depth < steps.length ? h("a", { href: domainAddress(steps.slice(0, depth)) }, step) : h("span", step),
  ]));
  const sets = choice("nodeSet", use.name, "Flavor or pool", found.nodeSets.map((each) => [each, titleOf(each)]));
  sets.dataset.resets = "within";
  return {
    title: "Nodes",
    content: [
      h("h1.unseen", "Nodes"),
      tiles(found),
      workload && markNote(found, workload),
      card("Topology", floorLegend(found.marked > 0),
        h("div.filters", sets,
          choice("resource", found.resource, "Resource", Object.keys(use.capacity).map((each) => [each, each])),
          searchField("q", q, `Find a ${levels.slice(-2).join(" or ")}`)),
        steps.length > 0 && h("div.padded", path),
        found.groups.length ? floor(found, domainAddress) : empty(q || within ? "No node matches." : "It has no nodes."),
        undrawn > 0 && h("p.padded.muted", `${count(undrawn)} more are not drawn. Open a domain, or search.`)),
      leaves.total > 0 && card(`${sentence(levels.at(-1))}s`, found.closed > 0 && h("span.muted", `${count(found.closed)} cordoned or not ready`),
        leafTable(found), pager(leaves)),
    ],
  };
}

const occupantTable = (occupants, now) => table([
  ["Name", (each) => link(`Workload/${each.workload}`, each.workload), "named"],
  ["Owner", (each) => each.user],
  ["State", (each) => each.state],
  ["For", (each) => age(now - each.since), "number"],
  ["Pods", (each) => each.amounts.pods, "number"],
  ["Takes", ({ amounts: { pods, ...rest } }) => amounts(rest), "fill"],
], occupants, (each) => each.workload);

export async function nodePage({ name }, { now }) {
  const { use, labels, taints } = await get("node", { key: name });
  const isOpen = use.status === "Ready";
  const figure = (header, field) => [header, (each) => amount(each.name, each[field]), "number"];
  const place = ([nodeSet, path]) => {
    const above = path.slice(0, -1);
    return h("div", h("a", { href: address("/nodes", { nodeSet, within: above.join("/") }) }, [titleOf(nodeSet), ...above].join(" / ")));
  };
  const paths = Object.entries(use.paths);
  return {
    title: name,
    content: [
      heading("Node", name, [], h("span.badge", { "data-tone": isOpen ? "good" : "bad" }, use.status)),
      card("Resources", null, table([
        ["Name", (each) => each.name],
        figure("Allocatable", "allocatable"), figure("Placed", "placed"), figure("Unplaced", "unplaced"), figure("Free", "free"),
        ["Use", (each) => fillBar(each.placed + each.unplaced, each.allocatable, isOpen, true), "fill"],
      ], use.resources, (each) => each.name)),
      card("Workloads", null, use.occupants.length ? occupantTable(use.occupants, now) : empty("None is placed on this node.")),
      use.neighbours.length > 0 && card("Here or nearby", h("span.muted", "The Topology has no level for hosts"), occupantTable(use.neighbours, now)),
      card("Details", null,
        facts([["Part of", paths.length > 0 && paths.map(place)], ["Taints", taints.join(", ")]]),
        h("div.chips", Object.entries(labels).map(([key, value]) => h("span.chip", `${key}=${value}`)))),
    ],
  };
}
