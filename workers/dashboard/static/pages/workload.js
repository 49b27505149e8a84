// The page of one workload: why it is where it is, what it asked for, and all that has happened to it.

import { get } from "../api.js";
import { h } from "../dom.js";
import { age, duration, moment, sentence } from "../format.js";
import { address } from "../route.js";
import { badge, card, facts, heading, link, table } from "../parts/widgets.js";
import { explanationCard } from "../parts/explanation.js";
import { arrayPage } from "./array.js";
import { amounts, ownerOf } from "./workloads.js";

const SHORTEST_SPAN = 0.004;
const WAITING = ["Pending", "Deactivated"];
const EXIT_CODES = { 126: "its program could not be run", 127: "its program was not found" };
const EVENT_STATUSES = { Admitted: "Admitted", Adopted: "Admitted", Reserved: "Reserved", Evicted: "Evicting", Retried: "Failed", Deactivated: "Deactivated" };

function spans({ createdAt, attempts, entries, finishedAt, deletedAt }, now) {
  const end = finishedAt ?? deletedAt ?? now;
  const changes = [["Pending", attempts[0]?.queuedAt ?? createdAt], ...attempts.flatMap((attempt) => [
    ["Reserved", attempt.reservedAt], ["Admitted", attempt.admittedAt], ["Evicting", attempt.evictedAt], ["Pending", attempt.endedAt],
  ])].filter(([, at]) => at);
  const switched = entries.findLast(({ type }) => ["Activated", "Deactivated"].includes(type));
  if (switched?.type === "Deactivated" && changes.at(-1)[0] === "Pending") {
    changes.push(["Deactivated", Math.max(switched.at, changes.at(-1)[1])]);
  }
  return changes
    .map(([state, at], index) => ({ state, length: (changes[index + 1]?.[1] ?? end) - at }))
    .filter(({ length }) => length > 0);
}

/** How its life divides into waiting and running. */
function lifeBar(life, now) {
  const parts = spans(life, now);
  const totals = {};
  for (const { state, length } of parts) totals[state] = (totals[state] ?? 0) + length;
  const sum = (lengths) => lengths.reduce((total, length) => total + length, 0);
  const floor = Math.max(1, SHORTEST_SPAN * sum(Object.values(totals)));
  const widths = parts.map(({ length }) => Math.max(floor, length));
  const share = (length) => `${(100 * length) / sum(widths)}%`;
  const piece = ({ state, length }, index) => h("rect",
    { "data-status": state, x: share(sum(widths.slice(0, index))), width: share(widths[index]), height: "100%" },
    h("title", `${state} for ${duration(length)}`));
  return h("div.padded.life",
    h("svg.bar", { "aria-hidden": "true" }, parts.map(piece)),
    h("p", Object.entries(totals).map(([state, length]) =>
      h("span.label", { "data-status": state }, state, h("strong", duration(length))))));
}

function timeline({ entries, outcome }) {
  const statusOf = (type) => ({ ...EVENT_STATUSES, Finished: outcome, Removed: "Deleted" })[type] ?? "Pending";
  const entry = ({ at, type, text }) => h("li", { "data-status": statusOf(type) },
    h("time", { datetime: new Date(at).toISOString() }, moment(at)),
    h("div", h("strong", type), h("p", text)));
  return h("ol.timeline", entries.map(entry));
}

function attemptTable(attempts, now) {
  const result = ({ result, eviction }) => (eviction?.preemptor && result === "Preempted"
    ? ["Preempted by ", link(`Workload/${eviction.preemptor}`, eviction.preemptor)]
    : result);
  return table([
    ["Attempt", (attempt) => attempt.number],
    ["ClusterQueue", (attempt) => link(`ClusterQueue/${attempt.clusterQueue}`), "named"],
    ["Waited", (attempt) => duration((attempt.admittedAt ?? attempt.endedAt ?? now) - attempt.queuedAt), "number"],
    ["Held quota", (attempt) => duration((attempt.endedAt ?? now) - attempt.reservedAt), "number"],
    ["Result", result, "prose"],
  ], attempts, (attempt) => attempt.number);
}

function outputCard({ command, tail }, exitCode) {
  const meaning = EXIT_CODES[exitCode];
  return card("Output", tail && h("span.muted", "Its last lines"),
    meaning && !tail && h("p.padded", `Exit code ${exitCode} usually means that ${meaning}.`),
    tail && h("pre.output", h("code", tail)),
    h("p.padded.prose", tail === ""
      ? "It printed nothing, or its output is no longer kept."
      : [tail ? "For all of it: " : "Its owner or an administrator can read it with ", h("code", command)]));
}

function details(workload, now) {
  const { namespace, queue, clusterQueue, owner, priority, priorityClass } = workload;
  const label = ([key, value]) =>
    h("a.chip", { href: address("/workloads", { labels: `${key}=${value}` }) }, `${key}=${value}`);
  const labels = Object.entries(workload.labels);
  return [
    facts([
      ["Namespace", h("a", { href: address("/workloads", { namespace }) }, namespace)],
      ["Owner", ownerOf(workload)],
      ["LocalQueue", queue && link(`LocalQueue/${namespace}/${queue}`)],
      ["ClusterQueue", clusterQueue && link(`ClusterQueue/${clusterQueue}`)],
      ["Place", workload.place && h("a", { href: address("/nodes", { workload: workload.key }) }, workload.place)],
      ["Priority", `${priority ?? "unknown"}${priorityClass ? ` (${priorityClass})` : ""}`],
      ["Stands for", owner],
      ["Executor", workload.executor],
      ["Submitted", `${moment(workload.createdAt)}, ${age(now - workload.createdAt)} ago`],
      ["Time limit", workload.maxExecutionSeconds && duration(1000 * workload.maxExecutionSeconds)],
      ["Retries", workload.retries > 0 && `${workload.failures} of ${workload.retries} used`],
      ["Waits for", workload.after.length > 0 && workload.after.map((name) => [link(`Workload/${namespace}/${name}`), " "])],
      ["Array", workload.array && link(`Workload/${namespace}/${workload.array}`)],
      ["Exit code", workload.exitCode],
      ["UID", h("code", workload.uid)],
    ]),
    labels.length > 0 && h("div.chips", labels.map(label)),
  ];
}

const podSetTable = (podSets) => table([
  ["Name", (podSet) => podSet.name],
  ["Pods", ({ count, admittedCount }) => ((admittedCount ?? count) === count ? count : `${admittedCount} of ${count}`), "number"],
  ["Each requests", (podSet) => amounts(podSet.requests)],
  ["Flavors", (podSet) => podSet.flavors.join(", ") || h("span.muted", "none yet")],
], podSets, (podSet) => podSet.name);

const checkTable = (checks) => table([
  ["Name", (check) => check.name],
  ["State", (check) => check.state],
  ["Message", (check) => check.message, "prose"],
], checks, (check) => check.name);

export async function workloadPage({ name, parameters }, serverStatus) {
  const { now } = serverStatus;
  const workload = await get("workload", { key: name });
  if (workload.isArray) return arrayPage(workload, parameters, serverStatus);
  const { life, explanation, checks, note, status } = workload;
  const waits = explanation && (WAITING.includes(status) || ["Blocked", "Starting"].includes(explanation.verdict));
  const lacksEvents = life.attempts.length < workload.attempt;
  return {
    title: workload.name,
    content: [
      heading("Workload", workload.name, workload.path.map((above) => link(above)), badge(life.deletedAt ? "Deleted" : status)),
      !explanation && h("p.callout", { "data-tone": "idle" }, "It is no longer on record. This is what the dashboard saw of it."),
      waits && explanationCard(explanation),
      explanation && !waits && note && h("p.callout", { "data-status": status }, sentence(note)),
      workload.output && outputCard(workload.output, workload.exitCode),
      h("div.columns",
        h("div",
          card("Timeline", lacksEvents && h("span.muted", "Without its earlier attempts"), lifeBar(life, now), timeline(life))),
        h("div",
          card("Details", null, details(workload, now)),
          life.attempts.length > 0 && card("Attempts", null, attemptTable(life.attempts, now)),
          card("Pod sets", null, podSetTable(workload.podSets)),
          checks.length > 0 && card("Admission checks", null, checkTable(checks)))),
    ],
  };
}
