// All that a page shows follows from the address, so any view can be linked. It is kept after the `#`, and every
// request is relative, so the dashboard also works under a proxy's path prefix.

const SECTIONS = {
  Cohort: "cohorts", ClusterQueue: "clusterqueues", LocalQueue: "localqueues", Workload: "workloads", Node: "nodes",
};

export function currentRoute() {
  const [path, ...query] = location.hash.slice(1).split("?");
  const [section = "", ...names] = path.split("/").filter(Boolean).map(decoded);
  const parameters = Object.fromEntries(new URLSearchParams(query.join("?")));
  return { path: path || "/", section, name: names.join("/"), parameters };
}

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

export function withQuery(path, parameters) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value)).toString();
  return query ? `${path}?${query}` : path;
}

export const address = (path, parameters = {}) => `#${withQuery(path, parameters)}`;

/** The present page with some parameters changed. */
export function changed(changes) {
  const { path, parameters } = currentRoute();
  return address(path, { ...parameters, ...changes });
}

/** From a key such as `LocalQueue/team-a/main`. */
export function addressOf(key) {
  const [kind, ...names] = key.split("/");
  return address(`/${SECTIONS[kind]}/${names.map(encodeURIComponent).join("/")}`);
}
