/** The candidate that a mistyped word most likely meant, if any is close. */
export function nearest(word: string, candidates: readonly string[]): string | undefined {
  const typed = word.trim().toLowerCase();
  const allowed = Math.min(3, Math.ceil(typed.length / 3));
  return candidates
    .filter((candidate) => Math.abs(candidate.length - typed.length) <= allowed)
    .map((candidate) => ({ candidate, distance: editDistance(typed, candidate.toLowerCase()) }))
    .filter(({ distance }) => distance <= allowed)
    .sort((a, b) => a.distance - b.distance)[0]?.candidate;
}

/** The end of a sentence about a wrong word: the likely one, or else all of them. */
export function suggest(word: string, candidates: readonly string[]): string {
  const likely = nearest(word, candidates);
  return likely ? `did you mean ${likely}?` : `use one of ${candidates.join(", ")}`;
}

function editDistance(from: string, to: string): number {
  let above = Array.from({ length: to.length + 1 }, (_, column) => column);
  for (let line = 0; line < from.length; line++) {
    const row = [line + 1];
    for (let column = 0; column < to.length; column++) {
      const replace = (above[column] ?? 0) + (from[line] === to[column] ? 0 : 1);
      row.push(Math.min(replace, (above[column + 1] ?? 0) + 1, (row[column] ?? 0) + 1));
    }
    above = row;
  }
  return above[to.length] ?? 0;
}
