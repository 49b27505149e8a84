// Quota as bars: what is reserved of the nominal quota, what is borrowed beyond it, and what is lent out of it.

import { h } from "../dom.js";
import { amount, isUnlimited, moment } from "../format.js";
import { empty, table } from "./widgets.js";

export const legend = () =>
  h("ul.legend", { "aria-label": "Legend" }, ["reserved", "borrowed", "lent", "free"].map((part) => h(`li.${part}`, part)));

function bar({ resource, nominal, reserved, borrowed, lent }) {
  const own = reserved - borrowed;
  const scale = Math.max(Math.max(nominal, own) + borrowed, 1);
  const width = (value) => `${(100 * value) / scale}%`;
  const part = (name, start, length) =>
    length > 0 && h(`rect.${name}`, { x: width(start), width: width(length), height: "100%", "data-key": name });
  const words = Object.entries({ reserved, nominal, borrowed, lent })
    .map(([name, value]) => `${amount(resource, value)} ${name}`).join(", ");
  return h("svg.bar", { role: "img", "aria-label": `${resource}: ${words}` }, h("title", words),
    part("reserved", 0, own), part("lent", own, lent), part("borrowed", scale - borrowed, borrowed));
}

function remark({ resource, nominal, reserved, borrowed, lent, ownLent }) {
  if (borrowed) return h("span.borrowed", `${amount(resource, borrowed)} borrowed`);
  if (lent) return h("span.lent", `${amount(resource, lent)} lent`);
  if (ownLent) return h("span.lent", { title: "Of the Cohort's own quota" }, `${amount(resource, ownLent)} of own lent`);
  return nominal && !isUnlimited(nominal) ? h("span.muted", `${Math.floor((100 * reserved) / nominal)}%`) : h("span");
}

/** A few bars for a table's cell: those in use, if there are too many for all. */
export function meters(quotas, most = 4) {
  if (!quotas.length) return h("span.muted", "No quota");
  const busiest = quotas.toSorted((a, b) => Boolean(b.reserved || b.lent) - Boolean(a.reserved || a.lent));
  const shown = quotas.filter((quota) => busiest.indexOf(quota) < most);
  const meter = (quota) => h("div.meter",
    h("span.what", { title: `${quota.resource} of flavor ${quota.flavor}` }, quota.resource, " ", h("span.muted", quota.flavor)),
    bar(quota),
    h("span.figures", amount(quota.resource, quota.reserved), h("span.muted", ` / ${amount(quota.resource, quota.nominal)}`)),
    remark(quota));
  return [shown.map(meter), quotas.length > shown.length && h("span.muted", `and ${quotas.length - shown.length} more`)];
}

export function quotaTable(quotas) {
  if (!quotas.length) return empty("It has no quota.");
  const figure = (field) => (quota) =>
    (quota[field] ? amount(quota.resource, quota[field]) : h("span.muted", quota[field] === 0 ? "0" : "none"));
  return table([
    ["Resource", (quota) => quota.resource],
    ["Flavor", (quota) => quota.flavor],
    ["Use", bar, "fill"],
    ["Reserved", figure("reserved"), "number"],
    ["Nominal", figure("nominal"), "number"],
    ["Borrowed", figure("borrowed"), "number"],
    ["Lent", figure("lent"), "number"],
    ...(quotas.some((quota) => quota.ownNominal)
      ? [["Own quota", figure("ownNominal"), "number"], ["Own lent", figure("ownLent"), "number"]] : []),
    ["Available", figure("available"), "number"],
    ["Borrowing limit", figure("borrowingLimit"), "number"],
    ["Lending limit", figure("lendingLimit"), "number"],
  ], quotas, (quota) => `${quota.flavor} ${quota.resource}`);
}

export function budgetTable(budgets) {
  const hours = (field) => (budget) => `${amount(budget.resource, budget[field])} h`;
  const use = ({ resource, allowed, spent }) => bar({ resource, nominal: allowed, reserved: spent, borrowed: 0, lent: 0 });
  return table([
    ["Resource", (budget) => [budget.resource, budget.spent >= budget.allowed && h("span.flag", "Spent")]],
    ["Use", use, "fill"],
    ["Spent", hours("spent"), "number"],
    ["Allowed", hours("allowed"), "number"],
    ["Renews", (budget) => moment(budget.renewsAt), "number"],
  ], budgets, (budget) => budget.resource);
}
