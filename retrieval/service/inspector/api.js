// Calls the service. Paths are relative, so that the page works under a proxy's sub-path.

import { session } from "./session.js";

export class Problem extends Error {
  /** `status` is 0 if no answer came. */
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

export const get = (path, query, signal) => request("GET", path, { query, signal });

export async function request(method, path, options = {}) {
  const { query = {}, body, headers, signal, key = session.key } = options;
  const parameters = new URLSearchParams(Object.entries(query).filter(([, x]) => x != null));
  let response, text;
  try {
    response = await fetch(`v1/${path}?${parameters}`.replace(/\?$/, ""), {
      method,
      signal,
      body: body && JSON.stringify(body),
      headers: {
        Authorization: `Bearer ${key}`,
        ...(body && { "Content-Type": "application/json" }),
        ...headers,
      },
    });
    text = await response.text();
  } catch {
    signal?.throwIfAborted();
    throw new Problem(
      0,
      "The service did not answer. Check that it is running, and your connection.",
    );
  }
  if (response.status === 401 && key === session.key) session.onRefused();
  return response.status === 204 ? null : answerIn(response, text);
}

function answerIn({ ok, status }, text) {
  let answer;
  try {
    answer = parseJson(text);
  } catch {
    // A proxy's own page, most likely.
  }
  if (ok && answer) return answer;
  throw new Problem(status, answer?.detail ?? `An answer with status ${status} could not be read.`);
}

/** Keeps the digits of integers beyond 2^53, such as a chat's message ids, if the browser can. */
export function parseJson(text) {
  return JSON.parse(text, (_, value, context) => {
    const isRounded = Number.isInteger(value) && !Number.isSafeInteger(value);
    return isRounded && /^-?\d+$/.test(context?.source) ? JSON.rawJSON(context.source) : value;
  });
}

export const recordPath = (id) => `records/${encodeURIComponent(id)}`;
export const pinPath = (id) => `pins/${encodeURIComponent(id)}`;

/** A browser reads "." and ".." in a path as folders, however they are escaped. */
export const fitsInPath = (id) => id !== "." && id !== "..";

export async function recordsWithIds(ids, signal) {
  const where = JSON.stringify({ id: { $in: ids } });
  return (await get("records", { where, limit: ids.length }, signal)).records;
}

/** Not `crypto.randomUUID`, which a page on plain HTTP lacks. */
export function newIdempotencyKey() {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}
