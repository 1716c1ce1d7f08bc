// A diff whose cost is bounded. CodeMirror's own takes quadratic time on thousands of lines that
// look alike, whatever its timeout. A conversion leaves most lines in place, so this walks both
// texts and, where they part, looks for the nearest lines at which they meet again.

import { Change, diff } from "@codemirror/merge";

/** Texts up to this length together get CodeMirror's diff, which is the better one. */
const SHORT = 8000;
/** When these are spent, the rest is one change. */
const MOST_COMPARISONS = 5_000_000;
/** So many lines must agree for the texts to have met. */
const AGREEING = 2;

export function boundedDiff(a: string, b: string): readonly Change[] {
  if (a.length + b.length <= SHORT) return diff(a, b, { scanLimit: 10_000 });
  const [linesA, linesB] = [linesOf(a), linesOf(b)];
  const changes: Change[] = [];
  let [lineA, lineB, fromA, fromB] = [0, 0, 0, 0];
  let comparisons = 0;

  function meetAt(skipA: number, skipB: number): boolean {
    comparisons++;
    for (let n = 0; n < AGREEING; n++) if (linesA[lineA + skipA + n] !== linesB[lineB + skipB + n]) return false;
    return true;
  }

  function linesToSkip(): [number, number] {
    const [restA, restB] = [linesA.length - lineA, linesB.length - lineB];
    for (let sum = 1; sum < restA + restB && comparisons < MOST_COMPARISONS; sum++) {
      for (let skipA = Math.max(0, sum - restB); skipA <= Math.min(sum, restA); skipA++) {
        if (meetAt(skipA, sum - skipA)) return [skipA, sum - skipA];
      }
    }
    return [restA, restB];
  }

  while (lineA < linesA.length || lineB < linesB.length) {
    const isSame = linesA[lineA] === linesB[lineB];
    const [skipA, skipB] = isSame ? [1, 1] : linesToSkip();
    const toA = fromA + lengthOf(linesA, lineA, skipA);
    const toB = fromB + lengthOf(linesB, lineB, skipB);
    if (!isSame) changes.push(trimmed(a, b, new Change(fromA, toA, fromB, toB)));
    [lineA, lineB, fromA, fromB] = [lineA + skipA, lineB + skipB, toA, toB];
  }
  return changes;
}

/** Each with its line end. */
function linesOf(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? [];
}

function lengthOf(lines: string[], first: number, count: number): number {
  let length = 0;
  for (let n = first; n < first + count; n++) length += lines[n]?.length ?? 0;
  return length;
}

/** Without the ASCII that both sides start and end with. Anything else could be half a character. */
function trimmed(a: string, b: string, { fromA, toA, fromB, toB }: Change): Change {
  const agree = (atA: number, atB: number) =>
    fromA < toA && fromB < toB && a[atA] === b[atB] && a.charCodeAt(atA) < 128;
  while (agree(fromA, fromB)) [fromA, fromB] = [fromA + 1, fromB + 1];
  while (agree(toA - 1, toB - 1)) [toA, toB] = [toA - 1, toB - 1];
  return new Change(fromA, toA, fromB, toB);
}
