// The page of one array: how far it has come, what holds it up, and its members.

import { h } from "../dom.js";
import { age, count, moment } from "../format.js";
import { address, changed } from "../route.js";
import { badge, card, facts, heading, link, tile } from "../parts/widgets.js";
import { explanationCard } from "../parts/explanation.js";
import { loadWorkloads } from "./workloads.js";

export async function arrayPage({ array, explanation }, parameters, status) {
  const { namespace, name, uid, size, outcome, firstFailure } = array;
  const members = await loadWorkloads({ ...parameters, sort: parameters.sort ?? "oldest" }, status, { array: uid });
  const share = (label, number, state) =>
    tile(label, number, `of ${count(size)}`, changed({ state, page: "" }), number ? state || "Pending" : "Cancelled");
  const waits = !outcome && explanation.verdict !== "Running";
  return {
    title: name,
    content: [
      heading("Array", name, [h("a", { href: address("/workloads", { namespace }) }, namespace)], outcome && badge(outcome)),
      h("div.tiles",
        share("Unfinished", array.unfinished, ""), share("Succeeded", array.succeeded, "Succeeded"),
        share("Failed", array.failed, "Failed"), share("Cancelled", array.cancelled, "Cancelled")),
      waits && explanationCard(explanation),
      h("section.card", { "aria-label": "Details" }, facts([
        ["Submitted", `${moment(array.createdAt)}, ${age(status.now - array.createdAt)} ago`],
        ["Ended", outcome && moment(array.finishedAt)],
        ["First to fail", firstFailure && link(`Workload/${namespace}/${firstFailure}`)],
        ["Its exit code", array.exitCode],
        ["Not submitted", array.missing > 0 && count(array.missing)],
        ["Deleted or expired", array.gone > 0 && count(array.gone)],
      ])),
      card("Members", null, members),
    ],
  };
}
