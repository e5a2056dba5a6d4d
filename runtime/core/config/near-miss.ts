/** Drops letter case, spaces and separators. */
export function fold(word: string): string {
  return word.toLowerCase().replace(/[\s_-]/g, '');
}

/** Whether at most `edits` insertions, deletions, replacements or swaps turn one word into the other. */
function isWithin(a: string, b: string, edits: number): boolean {
  if (a === b) return true;
  if (edits === 0 || Math.abs(a.length - b.length) > edits) return false;
  let at = 0;
  while (a[at] === b[at]) at++;
  const rest = (skipA: number, skipB: number): boolean =>
    isWithin(a.slice(at + skipA), b.slice(at + skipB), edits - 1);
  const swapped = a[at] === b[at + 1] && a[at + 1] === b[at];
  return rest(1, 1) || rest(1, 0) || rest(0, 1) || (swapped && rest(2, 2));
}

/** The candidate that `word` is, or was probably meant to be. Short words are allowed one edit at most. */
export function nearest<Word extends string>(
  word: string,
  candidates: readonly Word[],
  maxEdits = 2,
): Word | undefined {
  const [folded, others] = [fold(word), candidates.map(fold)];
  for (let edits = 0; edits <= maxEdits; edits++) {
    const found = candidates.find(
      (candidate, index) =>
        (edits < 2 || candidate.length > 7) && isWithin(folded, others[index] ?? '', edits),
    );
    if (found) return found;
  }
  return undefined;
}

/** Ends a message with the nearest candidate or, where none is near, with `otherwise`. */
export function suggest(word: string, candidates: readonly string[], otherwise: string): string {
  const meant = nearest(word, candidates);
  return meant ? `Did you mean "${meant}"?` : otherwise;
}
