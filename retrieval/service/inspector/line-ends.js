// A textarea turns every line end into "\n". This puts back those that a stored text had.

const LINE_END = /\r\n|\r|\n/g;

export function withLineEndsOf(original, edited) {
  if (!original.includes("\r")) return edited;
  const [before, after] = [original.split(LINE_END), edited.split("\n")];
  const ends = original.match(LINE_END);
  const origins = originsOfLines(before, after);
  let end = ends[0];
  const ended = after.slice(0, -1).map((line, index) => {
    end = ends[origins[index]] ?? end; // a new line ends as the one above it
    return line + end;
  });
  return ended.join("") + after.at(-1);
}

/** For each line of `after`, the index of the line of `before` that it was, if any. */
function originsOfLines(before, after) {
  const shorter = Math.min(before.length, after.length);
  let head = 0;
  let tail = 0;
  while (head < shorter && before[head] === after[head]) head++;
  while (head + tail < shorter && before.at(-1 - tail) === after.at(-1 - tail)) tail++;

  const between = new Map(); // the indices of each text, the first one last
  for (let index = before.length - tail - 1; index >= head; index--) {
    if (!between.has(before[index])) between.set(before[index], []);
    between.get(before[index]).push(index);
  }
  const kept = after.map((line, index) => {
    if (index < head) return index;
    if (index >= after.length - tail) return index + before.length - after.length;
    return between.get(line)?.pop();
  });

  // A line that was reworded stands where a line has gone.
  const taken = new Set(kept);
  let next = 0;
  return kept.map((origin) => {
    if (origin !== undefined) next = origin + 1;
    return origin ?? (taken.has(next) ? undefined : next++);
  });
}
