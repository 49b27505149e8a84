// The overview with its cohort tree, the list of LocalQueues, and the page of one cohort or queue.

import { get } from "../api.js";
import { loadChart } from "../parts/chart.js";
import { h } from "../dom.js";
import { count, sentence } from "../format.js";
import { budgetTable, legend, meters, quotaTable } from "../parts/meters.js";
import { address } from "../route.js";
import { card, counted, empty, facts, heading, link, pager, searchField, table, tile } from "../parts/widgets.js";
import { loadWorkloads } from "./workloads.js";

const BUSIEST = 6;

/** The parameters that select the workloads of a cohort or queue. */
function scopeOf(key) {
  const [kind, name, localName] = key.split("/");
  return { Cohort: { cohort: name }, ClusterQueue: { clusterQueue: name } }[kind] ?? { namespace: name, queue: localName };
}

const workloadsOf = (key, state) => address("/workloads", { ...scopeOf(key), state });
const warning = ({ inactive }) => inactive && h("span.flag", { title: sentence(inactive.message) }, inactive.reason);

const COUNTS = [
  ["Admitted", (row) => counted(row.admitted, workloadsOf(row.key, "Admitted")), "number"],
  ["Pending", (row) => counted(row.pending, workloadsOf(row.key, "Pending")), "number"],
];

function treeTable(tree) {
  const branch = (row, level) => {
    const next = tree.items.slice(tree.items.indexOf(row) + 1).find((later) => later.depth <= level);
    const goesOn = next?.depth === level;
    return h("span.branch", { "data-goes-on": goesOn, "data-ends-here": level === row.depth });
  };
  const hasMembers = (row) => tree.items[tree.items.indexOf(row) + 1]?.depth > row.depth;
  const name = (row) => h("div.node",
    Array.from({ length: row.depth }, (_, index) => branch(row, index + 1)),
    h("span.name", { "data-has-members": hasMembers(row) },
      link(row.key), row.key.startsWith("Cohort/") && h("span.kind", "cohort"), warning(row)));
  return table([["Name", name, "tree"], ...COUNTS, ["Quota", (row) => meters(row.quotas), "fill"]], tree.items);
}

function localQueueTable(rows) {
  return table([
    ["Name", (row) => [link(row.key, [h("span.muted", `${row.namespace}/`), row.name]), warning(row)], "named"],
    ["ClusterQueue", (row) => row.clusterQueue && link(`ClusterQueue/${row.clusterQueue}`), "named"],
    ...COUNTS,
    ["Reserved of the ClusterQueue's quota", (row) => localMeters(row.quotas), "fill"],
  ], rows);
}

function localMeters(quotas) {
  const inUse = quotas.filter((quota) => quota.reserved);
  return inUse.length ? meters(inUse) : h("span.muted", "Nothing");
}

const firstSteps = () => ["There are no queues yet. Apply your manifests, or try ", h("code", "tidegate create queue team-a --cpu 4")];

export async function overviewPage({ parameters }) {
  const { q, page } = parameters;
  const [summary, chart, tree, locals] = await Promise.all([
    get("summary"), loadChart("", parameters), get("tree", { q, page }), get("localqueues", { busiest: true, size: BUSIEST }),
  ]);
  const inState = (state) => address("/workloads", { state });
  const held = summary.reserved ? `and ${count(summary.reserved)} awaiting checks` : "holding quota";
  const troubled = summary.failed + summary.deactivated;
  const trouble = `${count(summary.failed)} failed, ${count(summary.deactivated)} deactivated`;
  return {
    title: "Overview",
    content: [
      h("h1.unseen", "Overview"),
      h("div.tiles",
        tile("Admitted", summary.admitted, held, inState("Admitted"), "Admitted"),
        tile("Pending", summary.pending, "waiting to start", inState("Pending"), "Pending"),
        tile("Need attention", troubled, trouble, inState("Attention"), troubled ? "Failed" : "Cancelled"),
        tile("Succeeded", summary.succeeded, `of ${count(summary.finished)} finished`, inState("Succeeded"), "Succeeded"),
        tile("ClusterQueues", summary.clusterQueues, summary.inactive ? `${count(summary.inactive)} inactive` : "none inactive")),
      chart(),
      card("Cohorts and ClusterQueues", [legend(), searchField("q", q, "Find a queue")],
        tree.total ? treeTable(tree) : empty(q ? "No cohort or ClusterQueue matches." : firstSteps()), pager(tree)),
      locals.total > 0 && card(locals.total > BUSIEST ? "Busiest LocalQueues" : "LocalQueues",
        locals.total > BUSIEST && h("a", { href: address("/localqueues") }, `All ${count(locals.total)}`),
        localQueueTable(locals.items)),
    ],
  };
}

export async function localQueuesPage({ parameters: { q, page } }) {
  const locals = await get("localqueues", { q, page });
  return {
    title: "LocalQueues",
    content: [
      h("h1", "LocalQueues"),
      h("section.card", h("header", searchField("q", q, "Find by namespace or name")),
        locals.total ? localQueueTable(locals.items) : empty(q ? "No LocalQueue matches." : firstSteps()), pager(locals)),
    ],
  };
}

async function loadMembers(kind, name, page) {
  if (kind === "Cohort") {
    const tree = await get("tree", { cohort: name, page });
    return card("Members", null, tree.total ? treeTable(tree) : empty("It has no members."), pager(tree, "members"));
  }
  if (kind === "LocalQueue") return null;
  const locals = await get("localqueues", { clusterQueue: name, page, size: 10 });
  const content = locals.total ? localQueueTable(locals.items) : empty("No LocalQueue leads here.");
  return card("LocalQueues", null, content, pager(locals, "members"));
}

export async function queuePage(kind, { name, parameters }, status) {
  const key = `${kind}/${name}`;
  const [queue, chart, members, workloads] = await Promise.all([
    get("queue", { key }),
    loadChart(key, parameters),
    loadMembers(kind, name, parameters.members),
    loadWorkloads({ ...parameters, size: 20 }, status, scopeOf(key)),
  ]);
  const settings = Object.entries(queue.settings);
  return {
    title: `${kind} ${name}`,
    content: [
      heading(kind, name, queue.path.map((above) => link(above)), warning(queue)),
      queue.inactive && h("p.callout", { "data-tone": "warn" }, `It admits nothing: ${queue.inactive.message}.`),
      settings.length > 0 && h("section.card", { "aria-label": "Settings" }, facts(settings)),
      kind === "LocalQueue"
        ? card("Reserved of the ClusterQueue's quota", null, h("div.padded", meters(queue.quotas, Infinity)))
        : card("Quota", legend(), quotaTable(queue.quotas)),
      queue.budgets.length > 0 && card("Budget", null, budgetTable(queue.budgets)),
      chart(),
      members,
      card("Workloads", null, workloads),
    ],
  };
}
