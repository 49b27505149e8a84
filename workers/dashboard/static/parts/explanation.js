// What `tidegate explain` says, with links to the workloads that it names.

import { h } from "../dom.js";
import { card, link } from "./widgets.js";

const VERDICTS = { NotYet: ["Not yet", "warn"], NeverFits: ["Never fits", "bad"], Blocked: ["Blocked", "bad"] };

export function explanationCard({ namespace, verdict, summary, findings, holders, place, blockedBy, member }) {
  const [label, tone] = VERDICTS[verdict] ?? [];
  const others = new Set([...holders.map(({ workload }) => workload), place?.behind, blockedBy, member && `${namespace}/${member}`]);
  const linked = (word) => {
    const key = word.includes("/") ? word : `${namespace}/${word}`;
    return others.has(key) ? link(`Workload/${key}`, word) : word;
  };
  const topics = [...new Set(findings.map(({ topic }) => topic))];
  const texts = (topic) =>
    findings.filter((each) => each.topic === topic).map(({ text }) => h("p", text.split(/([\s,;:()]+)/).map(linked)));
  return card("Why it waits", label && h("span.badge", { "data-tone": tone }, label),
    h("p.padded.lead", summary),
    topics.length > 0 && h("dl.findings", topics.map((topic) => [h("dt", topic), h("dd", texts(topic))])));
}
