// Asking the server. The token is kept per origin: a cookie would also go to every other port of the host.

import { withQuery } from "./route.js";

const TOKEN = "tidegate.token";
const TIMEOUT_MS = 30000;

/** The server answered, but not with what was asked for. */
export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const hasToken = () => localStorage.getItem(TOKEN) !== null;

/** What a header cannot carry is replaced, so that the server turns it down like any other wrong token. */
export const keepToken = (token) => localStorage.setItem(TOKEN, token.trim().replace(/[^!-~]/g, "?"));

/** A link may end in `#token=...`. The token is kept, and taken out of the address and the history. */
export function takeLinkedToken() {
  if (!location.hash.startsWith("#token=")) return;
  keepToken(new URLSearchParams(location.hash.slice(1)).get("token"));
  history.replaceState(null, "", "#/");
}

export async function get(name, parameters = {}) {
  const response = await fetch(withQuery(`api/${name}`, parameters), {
    headers: hasToken() ? { Authorization: `Bearer ${localStorage.getItem(TOKEN)}` } : {},
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  if (response.status === 500) throw new Refusal(500, "The dashboard's server failed. Its log says why.");
  if (response.status > 500) throw new Error("a proxy cannot reach the server");
  const body = await response.json();
  if (!response.ok) throw new Refusal(response.status, body.message);
  return body;
}

/** For a request made from what somebody typed: its mistake is shown beside the form, and the page stays. */
export async function getOrMistake(name, parameters) {
  try {
    return await get(name, parameters);
  } catch (error) {
    if (error.status === 400) return { mistake: error.message };
    throw error;
  }
}
