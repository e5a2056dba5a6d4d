/** Drops what people vary without meaning to: letter case, spaces and separators. */
export function fold(word: string): string {
  return word.toLowerCase().replace(/[\s_-]/g, '');
}

/** Whether at most `slips` insertions, deletions, replacements or swaps turn one word into the other. */
function isWithin(a: string, b: string, slips: number): boolean {
  if (a === b) return true;
  if (slips === 0 || Math.abs(a.length - b.length) > slips) return false;
  let at = 0;
  while (a[at] === b[at]) at++;
  const rest = (skipA: number, skipB: number): boolean =>
    isWithin(a.slice(at + skipA), b.slice(at + skipB), slips - 1);
  const swapped = a[at] === b[at + 1] && a[at + 1] === b[at];
  return rest(1, 1) || rest(1, 0) || rest(0, 1) || (swapped && rest(2, 2));
}

/** The candidate that `word` is, or was probably meant to be. Short words are allowed one slip at most. */
export function nearest<Word extends string>(
  word: string,
  candidates: readonly Word[],
  maxSlips = 2,
): Word | undefined {
  const [folded, others] = [fold(word), candidates.map(fold)];
  for (let slips = 0; slips <= maxSlips; slips++) {
    const found = candidates.find(
      (candidate, index) =>
        (slips < 2 || candidate.length > 7) && isWithin(folded, others[index] ?? '', slips),
    );
    if (found) return found;
  }
  return undefined;
}
