// The list of workloads, with its search, filters and pages.

import { get, getOrMistake } from "../api.js";
import { h } from "../dom.js";
import { age, amount, count, moment } from "../format.js";
import { address, changed } from "../route.js";
import { badge, choice, empty, link, mistake, pager, searchField, table, tabs } from "../parts/widgets.js";

const ALWAYS_OFFERED = ["Pending", "Admitted"];
const STATUSES = [
  "Pending", "Reserved", "Admitted", "Evicting", "Attention", "Deactivated", "Finished", "Succeeded", "Failed", "Cancelled",
];
const LONG_KEY = 28;
const KEPT_END = 10;
const ORDERS = [["newest", "Newest first"], ["oldest", "Oldest first"], ["priority", "By priority, then age"]];

export const amounts = (byResource) => h("span.amounts", Object.entries(byResource).map(([resource, value]) =>
  h("span", amount(resource, value), " ", h("span.muted", resource))));

export const ownerOf = ({ user, userProven }) => user && [
  h("a", { href: address("/workloads", { user }) }, user),
  !userProven && h("span.muted", { title: "The Unix user that its sender claimed to be" }, " (unproven)"),
];

/** A long name is cut in the middle, because its end is what tells it from others: an index, or a generated suffix. */
function nameOf({ key, namespace, name }) {
  const place = h("span.muted", `${namespace}/`);
  if (key.length < LONG_KEY) return link(`Workload/${key}`, [place, name]);
  return link(`Workload/${key}`, [h("span.cut", place, name.slice(0, -KEPT_END)), h("span", name.slice(-KEPT_END))]);
}

function workloadTable(rows, now) {
  return table([
    ["Name", nameOf, "named"],
    ["State", (row) => badge(row.status)],
    ...(rows.some((row) => row.user) ? [["Owner", ownerOf, "named"]] : []),
    ["Queue", (row) => row.queue && link(`LocalQueue/${row.namespace}/${row.queue}`), "named"],
    ["Priority", (row) => row.priority ?? "?", "number"],
    ["Requests", (row) => amounts(row.requests)],
    ["Age", (row) => h("span", { title: moment(row.createdAt) }, age(now - row.createdAt)), "number"],
    ["Note", (row) => h("span.note", { title: row.note }, row.note), "rest"],
  ], rows);
}

function statusTabs(state, counts) {
  const sum = (statuses) => statuses.reduce((total, status) => total + (counts[status] ?? 0), 0);
  const all = { ...counts, Finished: sum(["Succeeded", "Failed", "Cancelled"]), Attention: sum(["Failed", "Deactivated"]) };
  const offered = STATUSES.filter((status) => all[status] || status === state || ALWAYS_OFFERED.includes(status));
  const tab = (value, text, number) => [value, text, " ", h("span.muted", count(number))];
  const options = [tab("", "All", sum(Object.keys(counts))), ...offered.map((each) => tab(each, each === "Attention" ? "Need attention" : each, all[each] ?? 0))];
  return tabs("state", state, "State", options, { page: "" });
}

function placeFilters(parameters, places) {
  const among = (names, all) => [["", all], ...names.map((name) => [name, name])];
  const chip = (name, label) => parameters[name] &&
    h("a.button", { href: changed({ [name]: "", page: "" }), title: "Remove this filter" }, `${label} ${parameters[name]} ×`);
  return [
    choice("namespace", parameters.namespace, "Namespace", among(places.namespaces, "All namespaces")),
    choice("clusterQueue", parameters.clusterQueue, "ClusterQueue", among(places.clusterQueues, "All ClusterQueues")),
    chip("queue", "LocalQueue"),
    chip("cohort", "Cohort"),
  ];
}

/** With a `scope`, as on a queue's page, there is no choice of place. */
export async function loadWorkloads(parameters, { now }, scope) {
  const [found, places] = await Promise.all([getOrMistake("workloads", { ...parameters, ...scope }), scope ? null : get("places")]);
  const filters = h("form.filters", { role: "search" },
    searchField("q", parameters.q, "Find by name"),
    searchField("labels", parameters.labels, "Labels, such as team=vision"),
    searchField("user", parameters.user, "Owner"),
    places && placeFilters(parameters, places),
    choice("sort", parameters.sort ?? "newest", "Order", ORDERS));
  if (found.mistake) return [filters, mistake(found.mistake)];
  return [
    filters,
    statusTabs(parameters.state ?? "", found.counts),
    found.total ? workloadTable(found.items, now) : empty("No workloads match."),
    pager(found),
  ];
}

export async function workloadsPage({ parameters }, status) {
  return { title: "Workloads", content: [h("h1", "Workloads"), h("section.card", await loadWorkloads(parameters, status))] };
}
