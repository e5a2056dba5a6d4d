import type { Attempt } from '../../runtime/store/ledger.js';
import { NOT_MEDIA } from '../../runtime/testing/mock/faults.js';
import type { BillLine, Evidence } from './evidence.js';

/** Why the ledger says that an attempt may have cost money and gave nothing, if it does. */
export function excuseOf({ state, error }: Attempt) {
  if (state === 'unknown') return 'unknown';
  if (state !== 'failed' || !error) return undefined;
  if (error.code === 'DOWNLOAD_FAILED' && error.status === 403) return 'dead-link';
  // An empty clip is invalid too, but the mock does not charge for one.
  if (error.code === 'INVALID_MEDIA' && error.message.includes(`${NOT_MEDIA}`)) return 'not-media';
  return error.message.includes('The job crashed') ? 'failed-task' : undefined;
}

function* extraCharges({ text, charges, needed, attempts }: BillLine) {
  const excused = attempts.filter(excuseOf).length;
  if (charges > needed + excused) {
    const history = attempts.map(({ state, error }) => `${state}${error ? ` (${error.message})` : ''}`);
    yield `Paid again: "${text}" has ${charges} charges, for ${needed} needed and ${excused} reported: ${history.join(', ')}`;
  }
  if (charges > attempts.length)
    yield `Not in the ledger: "${text}" has ${charges} charges and ${attempts.length} attempts`;
}

/** Whoever gets a result must hear of an unknown outcome before it. */
function* silentResends({ text, attempts }: BillLine) {
  const doubted = new Set<string>();
  for (const { scope, promptHash, state, warnings } of attempts) {
    const key = `${scope} ${promptHash}`;
    if (state === 'unknown') doubted.add(key);
    if (state === 'done' && doubted.delete(key) && !warnings.some((warning) => warning.includes('billed')))
      yield `No warning: "${text}" was sent again after an unknown outcome`;
  }
}

/** The ledger cannot excuse itself: the provider must have been told to do what it is blamed for. */
function* falseExcuses({ bill, told }: Evidence) {
  const excuses = bill.flatMap(({ attempts }) => attempts.map(excuseOf));
  const allowed = {
    'not-media': told['not-media'] ?? 0,
    'failed-task': told['failed-task'] ?? 0,
    'dead-link': told['expired-links'] ? Number.POSITIVE_INFINITY : 0,
  };
  for (const [excuse, limit] of Object.entries(allowed)) {
    const count = excuses.filter((given) => given === excuse).length;
    if (count > limit)
      yield `False excuse: ${count} attempts blame ${excuse}, which was caused ${limit} times`;
  }
}

function* halfBatches({ batches, snapshots }: Evidence) {
  const byHash = new Map<unknown, Evidence['batches'][number]>(
    batches.flatMap((batch) => batch.promptHashes.map((hash) => [hash, batch] as const)),
  );
  for (const snapshot of snapshots) {
    const held = new Map<string, { count: number; files: number }>();
    for (const { sessionId, promptHash } of snapshot) {
      const batch = byHash.get(promptHash);
      if (!batch) continue;
      const key = `"${batch.name}" in session ${sessionId}`;
      held.set(key, { count: (held.get(key)?.count ?? 0) + 1, files: batch.files });
    }
    for (const [key, { count, files }] of held) {
      if (count !== files) yield `Half batch: ${key} has ${count} files of ${files}`;
    }
  }
}

function* damagedFiles({ reads }: Evidence) {
  for (const [id, read] of Object.entries(reads)) {
    if (read !== id) yield `Damaged file: reading ${id} gave ${read}`;
  }
}

function* lostResults({ returned, snapshots, reads }: Evidence) {
  const held = new Set(snapshots.at(-1)?.map(({ sessionId, id }) => `${sessionId} ${id}`));
  const firstAnswers = new Map<string, string>();
  for (const { wish, sessionId, result } of returned) {
    const ids = result.refs.map(({ id }) => id);
    const wanted = ('n' in wish.request && wish.request.n) || 1;
    if (new Set(ids).size !== wanted)
      yield `Half batch: a call for "${wish.name}" returned ${ids.length} of ${wanted}`;
    if (!ids.every((id) => held.has(`${sessionId} ${id}`) && reads[id] === id))
      yield `Lost result: session ${sessionId} cannot read "${wish.name}"`;

    const key = wish.request.presetId === 'shared' ? wish.name : `${wish.name} ${sessionId}`;
    if (!firstAnswers.has(key)) firstAnswers.set(key, ids.join());
    if (firstAnswers.get(key) !== ids.join())
      yield `Two results: calls for "${wish.name}" got different files`;
  }
}

/** Every broken promise that the evidence shows. */
export function violations(evidence: Evidence): string[] {
  return [
    ...new Set([
      ...evidence.bill.flatMap((line) => [...extraCharges(line), ...silentResends(line)]),
      ...[falseExcuses, halfBatches, damagedFiles, lostResults].flatMap((check) => [...check(evidence)]),
      ...evidence.accidents,
    ]),
  ];
}
