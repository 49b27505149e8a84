// Shows the page that the address names, and keeps it up to date.
//
// It polls, and waits longer when answers take longer. So a tab holds no connection, a hidden one costs nothing, and
// nothing has to be resumed after a restart.

import { Refusal, get, hasToken, keepToken, takeLinkedToken } from "./api.js";
import { followPointer } from "./parts/chart.js";
import { h, show } from "./dom.js";
import { age, moment } from "./format.js";
import { localQueuesPage, overviewPage, queuePage } from "./pages/queues.js";
import { changed, currentRoute } from "./route.js";
import { nodePage, topologyPage } from "./pages/topology.js";
import { usagePage } from "./pages/usage.js";
import { empty } from "./parts/widgets.js";
import { workloadPage } from "./pages/workload.js";
import { workloadsPage } from "./pages/workloads.js";

const POLL_MS = 1000;
const SLOWEST_POLL_MS = 10000;
const IDLE_PER_BUSY = 4;
const TYPING_MS = 200;
const THEMES = ["auto", "light", "dark"];
const THEME = "tidegate.theme";

const PAGES = {
  "/": overviewPage,
  "/localqueues": localQueuesPage,
  "/workloads": workloadsPage,
  "/nodes": topologyPage,
  "/usage": usagePage,
  "/cohorts/NAME": (...given) => queuePage("Cohort", ...given),
  "/clusterqueues/NAME": (...given) => queuePage("ClusterQueue", ...given),
  "/localqueues/NAME": (...given) => queuePage("LocalQueue", ...given),
  "/workloads/NAME": workloadPage,
  "/nodes/NAME": nodePage,
};

const main = document.querySelector("main");
const live = document.getElementById("live");

let round = 0;
let timer;
let paused = false;
let shownPath;
let answeredAt;

async function load(route) {
  let status;
  try {
    status = await get("status");
    if (!status.syncedAt) return { status, ...message("Starting", "The dashboard has not read the log yet.") };
    const page = PAGES[`/${route.section}${route.name && "/NAME"}`];
    if (!page) throw new Refusal(404, "There is no such page.");
    return { status, ...(await page(route, status)) };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (error.status === 401) return signIn();
    return { status, ...message(error.status === 404 ? "Not found" : "Cannot show this", error.message) };
  }
}

const message = (title, text) => ({
  title,
  content: [h("h1", title), h("section.card", empty(text, " ", h("a", { href: "#/" }, "Go to the overview")))],
});

const signIn = () => ({
  title: "Sign in",
  final: true,
  content: h("form.card.sign-in",
    h("h1", "Sign in"),
    h("label", { for: "token" }, "This dashboard needs the token that it was started with."),
    h("input", { id: "token", type: "password", autocomplete: "current-password", required: true, autofocus: true }),
    hasToken() && h("p.mistake", { role: "alert" }, "That token is not the right one."),
    h("button.primary", "Sign in")),
});

async function refresh() {
  clearTimeout(timer);
  const [mine, started, route] = [++round, performance.now(), currentRoute()];
  const page = await load(route).catch((error) => console.warn(error));
  if (mine !== round) return;
  if (page) {
    answeredAt = Date.now();
    present(route, page);
  }
  report(page ? condition(page.status) : lostContact());
  if (!paused && !document.hidden && !page?.final) {
    const restMs = IDLE_PER_BUSY * (performance.now() - started);
    timer = setTimeout(refresh, Math.min(SLOWEST_POLL_MS, Math.max(POLL_MS, restMs)));
  }
}

function present(route, { title, content, status }) {
  const hasMoved = shownPath !== undefined && shownPath !== route.path;
  shownPath = route.path;
  if (hasMoved) main.replaceChildren();
  show(main, content);
  followPointer();
  document.title = `${title} · Tidegate`;
  show(document.getElementById("instance"), status && status.instance !== "tidegate" && status.instance);
  const section = `#/${["cohorts", "clusterqueues"].includes(route.section) ? "" : route.section}`;
  for (const link of document.querySelectorAll(".top nav a")) link.ariaCurrent = link.hash === section ? "page" : null;
  if (hasMoved) {
    main.focus({ preventScroll: true });
    scrollTo(0, 0);
  }
}

function condition(status) {
  if (!status) return { label: "Locked", tone: "idle" };
  const asOf = status.syncedAt ? ` This is how things stood at ${moment(status.syncedAt)}.` : "";
  if (status.problem) return { label: "Stale", tone: "bad", notice: status.problem + asOf };
  if (status.behindMs) {
    return { label: "Catching up", tone: "warn", notice: `Reading the log, and ${age(status.behindMs)} behind.` };
  }
  if (!status.syncedAt) return { label: "Starting", tone: "idle" };
  if (!status.hasLeader) {
    const notice = "No admitter is leading. Running work goes on, but nothing is admitted or recorded until one does.";
    return { label: "No admitter", tone: "warn", notice };
  }
  if (status.isSyncing) {
    return { label: "Syncing", tone: "warn", notice: "Admission is held while an adapter sends what its cluster has." };
  }
  return { label: "Live", tone: "good" };
}

function lostContact() {
  const asOf = answeredAt ? ` This is how things stood at ${moment(answeredAt)}.` : "";
  return { label: "Offline", tone: "bad", notice: `The dashboard's server does not answer.${asOf}` };
}

function report({ label, tone, notice }) {
  show(live, paused ? "Paused" : label);
  live.dataset.tone = paused ? "idle" : tone;
  live.ariaPressed = paused;
  show(document.getElementById("notice"), notice && h("p", { "data-tone": tone }, notice));
}

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  localStorage.setItem(THEME, theme);
  show(document.getElementById("theme"), h("span.unseen", "Theme: "), theme);
}

const ACTIONS = {
  skip: () => main.focus(),
  theme: () => setTheme(THEMES[(THEMES.indexOf(document.documentElement.dataset.theme) + 1) % THEMES.length]),
  pause() {
    paused = !paused;
    refresh();
  },
};

document.addEventListener("click", ({ target }) => ACTIONS[target.closest("[data-action]")?.dataset.action]?.());

// A field is bound to the address's parameter of the same name.
main.addEventListener("input", ({ target }) => {
  if (!target.name) return;
  history.replaceState(null, "", changed({ [target.name]: target.value, [target.dataset.resets ?? "page"]: "" }));
  round++;
  clearTimeout(timer);
  timer = setTimeout(refresh, TYPING_MS);
});

main.addEventListener("submit", (event) => {
  event.preventDefault();
  if (event.target.elements.token) keepToken(event.target.elements.token.value);
  refresh();
});

document.addEventListener("keydown", (event) => {
  const search = main.querySelector("input[type=search]");
  if (event.key === "/" && search && !event.ctrlKey && !event.metaKey && !event.target.matches("input")) {
    event.preventDefault();
    search.focus();
  }
});

addEventListener("hashchange", () => {
  takeLinkedToken();
  // A field that has the focus keeps what was typed, which going back must undo.
  if (document.activeElement.matches("input, select")) main.focus({ preventScroll: true });
  refresh();
});
document.addEventListener("visibilitychange", () => document.hidden || paused || refresh());

setTheme(localStorage.getItem(THEME) ?? THEMES[0]);
takeLinkedToken();
refresh();
