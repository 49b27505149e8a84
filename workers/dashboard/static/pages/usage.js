// Resource-hours, waits and work lost to preemption, over a period.

import { get } from "../api.js";
import { h } from "../dom.js";
import { count, decimal, duration, isBytes, moment } from "../format.js";
import { address } from "../route.js";
import { card, choice, empty, link, pager, table, tabs } from "../parts/widgets.js";

const PERIODS = [["1h", "1h"], ["24h", "24h"], ["7d", "7d"], ["30d", "30d"], ["all", "All"]];
const GROUPINGS = { clusterqueue: "ClusterQueue", localqueue: "LocalQueue", namespace: "Namespace", flavor: "Flavor", user: "Owner" };
const PAGE_SIZE = 50;

function named(by, name) {
  if (name.startsWith("(") || by === "flavor") return name;
  if (by.endsWith("queue")) return link(`${GROUPINGS[by]}/${name}`, name);
  const filters = { namespace: { namespace: name }, user: { user: name.replace(/ \(unproven\)$/, "") } };
  const filter = filters[by] ?? { labels: `${by.replace("label:", "")}=${name}` };
  return h("a", { href: address("/workloads", filter) }, name);
}

function hoursColumn(resource, total) {
  const cell = (row) => {
    const [hours, lost] = [row.hours[resource] ?? 0, row.lostHours[resource] ?? 0];
    const width = (part) => `${(100 * part) / (total.hours[resource] || 1)}%`;
    return h("div.share",
      h("span", hours ? decimal(hours) : h("span.muted", "0"), lost > 0 && h("span.borrowed", ` ${decimal(lost)} lost`)),
      h("svg.bar", { "aria-hidden": "true" },
        h("rect.reserved", { width: width(hours), height: "100%" }),
        h("rect.borrowed", { x: width(hours - lost), width: width(lost), height: "100%" })));
  };
  return [`${resource} ${isBytes(resource) ? "GiB-hours" : "hours"}`, cell];
}

function usageTable({ by, total }, rows) {
  const wait = (field) => (row) => (row.waits ? duration(row.waits[field]) : h("span.muted", "–"));
  return table([
    [GROUPINGS[by] ?? by.replace("label:", "Label "), (row) => (row === total ? h("strong", "Total") : named(by, row.name)), "named"],
    ...Object.keys(total.hours).map((resource) => hoursColumn(resource, total)),
    ["Admissions", (row) => count(row.admissions), "number"],
    ["Preemptions", (row) => count(row.preemptions), "number"],
    ["Median wait", wait("p50Ms"), "number"],
    ["p90 wait", wait("p90Ms"), "number"],
    ["Longest wait", wait("maxMs"), "number"],
  ], [...rows, total], (row) => (row === total ? "" : row.name));
}

function pageOf(rows, asked) {
  const pages = Math.max(1, Math.ceil(rows.length / PAGE_SIZE));
  const page = Math.min(pages, Math.max(1, parseInt(asked) || 1));
  const start = (page - 1) * PAGE_SIZE;
  return { items: rows.slice(start, start + PAGE_SIZE), total: rows.length, page, pages, start };
}

export async function usagePage({ parameters: { by = "clusterqueue", period = "24h", page } }) {
  const [report, { countedLabels }] = await Promise.all([get("usage", { by, period }), get("places")]);
  const groupings = [
    ...Object.entries(GROUPINGS).map(([value, text]) => [value, `By ${text}`]),
    ...countedLabels.map((label) => [`label:${label}`, `By label ${label}`]),
  ];
  const shown = pageOf(report.rows, page);
  const notes = [
    `From ${moment(report.since)} to ${moment(report.until)}.`,
    "Hours count reserved quota. Lost hours went to attempts that were preempted.",
    ...report.notes,
  ];
  return {
    title: "Usage",
    content: [
      h("h1", "Usage"),
      card("Resource-hours and waits", [choice("by", by, "Grouping", groupings), tabs("period", period, "Period", PERIODS)],
        shown.total ? usageTable(report, shown.items) : empty("Nothing held quota in this period."), pager(shown)),
      h("p.muted", notes.join(" ")),
    ],
  };
}
