// Numbers, times and names as text. Times are in the browser's zone.

const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "full" });
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export const TIME_ZONE = DAY.resolvedOptions().timeZone;

export const day = (time) => DAY.format(new Date(time));
export const clock = (time) => CLOCK.format(new Date(time));
export const moment = (time) => MOMENT.format(new Date(time));

export const decimal = (number) =>
  Math.abs(number) < 1e6 ? number.toFixed(2) : number.toExponential(1);

export function counted(count, one, many = `${one}s`) {
  return `${count.toLocaleString()} ${count === 1 ? one : many}`;
}

/** "multi_hop" as "multi hop". */
export const spaced = (name) => name.replaceAll("_", " ");

export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export function clipped(text, length) {
  if (text.length <= length) return text;
  return `${text.slice(0, length).replace(/[\ud800-\udbff]$/, "")}…`; // not half an emoji
}

/** The value for a `datetime-local` input. */
export function wallClock(time) {
  const date = new Date(time);
  return new Date(date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
}

/** The API's `since` and `until` for the dates of two inputs, with both days included. */
export function windowOfDays(from, to) {
  return { since: from ? midnight(from, 0) : null, until: to ? midnight(to, 1) : null };
}

function midnight(date, daysLater) {
  const time = new Date(`${date}T00:00`);
  time.setDate(time.getDate() + daysLater);
  if (Number.isNaN(time.getTime())) throw new Error(`“${date}” is not a date.`);
  return time.toISOString();
}
