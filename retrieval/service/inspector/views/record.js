// One record, with its neighbours in the thread and its history.

import { Problem, fitsInPath, get, recordPath, recordsWithIds } from "../api.js";
import { html } from "../dom.js";
import { clipped } from "../format.js";
import {
  badge,
  byline,
  facts,
  fullText,
  recordLink,
  recordSummary,
  threadLink,
  timeOf,
} from "../parts/records.js";
import { heading, section } from "../parts/shell.js";
import { batchedList, loaded } from "../parts/states.js";
import { EDITABLE_FIELDS } from "./editor.js";
import { recordActions } from "./record-actions.js";

const TURNS_AROUND = 3;
const MOST_LISTED = 100;

export function recordView({ id = "" }, signal) {
  const fetchBoth = () => Promise.all([fetchRecord(id, signal), get("pins", {}, signal)]);
  function render([record, pins]) {
    const isPinned = pins.records.some((each) => each.id === record.id);
    const history = loaded(
      "the history",
      () => get("history", { id }, signal),
      (x) => versionList(x.versions, record),
    );
    return html(
      "div.columns",
      html("div", recordCard(record, isPinned, signal), section("Neighbours", neighbours(record))),
      html(
        "div",
        section("Fields", html("div.card", fieldList(record))),
        section("History", history),
      ),
    );
  }
  return [heading("Record"), loaded("the record", fetchBoth, render)];
}

async function fetchRecord(id, signal) {
  if (!id) throw new Problem(404, "The address names no record.");
  if (fitsInPath(id)) return get(recordPath(id), { around: TURNS_AROUND }, signal);
  const [record] = await recordsWithIds([id], signal);
  if (record) return record;
  throw new Problem(404, `There is no record with id '${id}'.`);
}

function recordCard(record, isPinned, signal) {
  const pinned = badge("pinned", "good");
  pinned.hidden = !isPinned;
  const details = byline(record);
  details.append(record.corrected ? badge("corrected") : "", pinned);
  return html(
    "article.card.record",
    record.title && html("h2", { dir: "auto" }, clipped(record.title, 300)),
    fullText(record.text),
    details,
    recordActions(record, pinned, signal),
  );
}

function fieldList(record) {
  const text = (value) => value && fullText(value, "p.value");
  const list = (values) => text(values?.join(", "));
  const replaced = record.replaces ?? [];
  return facts({
    Id: fullText(record.id, "code.value"),
    Time: fullText(record.time, "code.value"),
    Title: record.title?.length > 300 && text(record.title),
    Actor: text(record.actor),
    Thread: text(record.thread),
    Kind: text(record.kind),
    Key: text(record.key),
    "Key scope": text(record.key_scope),
    Source: record.source && (webLink(record.source) ?? text(record.source)),
    Keywords: list(record.keywords),
    Replaces: replaced.length > 0 && [
      replaced.slice(0, MOST_LISTED).map((id) => html("p", recordLink(id))),
      replaced.length > MOST_LISTED && html("p.quiet", `and ${replaced.length - MOST_LISTED} more`),
    ],
    Expires: record.expires && timeOf(record.expires),
    Visibility: record.visibility ?? "public",
    Audience: list(record.audience),
    Owner: text(record.owner),
    Metadata:
      Object.keys(record.metadata).length > 0 &&
      fullText(JSON.stringify(record.metadata, null, 2), "pre"),
  });
}

/** Only http and https, since an address of another scheme could run code. */
function webLink(source) {
  if (!/^https?:\/\/\S+$/i.test(source)) return null;
  return html(
    "a",
    { href: source, target: "_blank", rel: "noopener noreferrer" },
    html("bdi", clipped(source, 300)),
  );
}

function neighbours(record) {
  const { thread, before = [], after = [] } = record;
  if (!thread) return html("p.quiet", "This record is in no thread, so it has no neighbours.");
  if (record.before && !before.length && !after.length)
    return html("p.quiet", "It is the only record of its thread.");
  const turn = (each) => html("li", recordSummary(each, { showThread: false }));
  return [
    html(
      "ol.chain",
      before.map(turn),
      html("li.here", { "aria-current": "true" }, "This record"),
      after.map(turn),
    ),
    html("p.quiet", "Read all of ", threadLink(thread)),
  ];
}

function versionList(versions, record) {
  if (versions.length < 2) return html("p.quiet", "It has no other version.");
  const steps = versions.map((version, index) => [version, versions[index - 1]]).reverse();
  return batchedList(html("ol.chain"), steps, ([version, earlier]) =>
    versionRow(version, earlier, record),
  );
}

function versionRow(version, earlier, record) {
  const details = byline(version, { showThread: false });
  if (version.corrected) details.append(badge(["corrected on ", timeOf(version.corrected)]));
  else details.append(version.current ? badge("current", "good") : badge("superseded", "warn"));
  if (version.id !== record.id) details.append(recordLink(version.id));
  const changed = earlier?.id === version.id ? changedFields(earlier, version) : [];
  return html(
    version.current ? "li.here" : "li",
    fullText(version.text),
    details,
    changed.length > 0 && html("p.quiet.changes", `Changed: ${changed.join(", ")}`),
  );
}

function changedFields(earlier, later) {
  const differs = ({ name }) => JSON.stringify(earlier[name]) !== JSON.stringify(later[name]);
  return EDITABLE_FIELDS.filter(differs).map(({ label }) => label.toLowerCase());
}
