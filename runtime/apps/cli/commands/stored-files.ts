import { setImmediate } from 'node:timers/promises';
import { MediaError } from '../../../../sdk/errors.js';
import type { LibraryPage, LibraryQuery } from '../../../features/library/library.js';
import type { LibraryItem } from '../../../features/library/listing.js';
import { featuresOf } from '../../../runtime-features.js';
import type { Runtime } from '../../../runtime-types.js';
import { EXIT, type Invocation } from '../invocation.js';
import { counted, formatSize, listNames } from '../syntax/quantities.js';
import type { Terminal } from '../terminal.js';
import { withStore } from '../with-runtime.js';

const HEADINGS = ['ID', 'TYPE', 'SIZE', 'STORED', 'USAGE', 'SESSIONS', 'SLOT', 'MODEL', 'COST', 'LABEL'];
const SHOWN_SESSIONS = 3;
const SHOWN_CHARACTERS = 60;

function shortened(label: string): string {
  const characters = [...label];
  return characters.length > SHOWN_CHARACTERS
    ? `${characters.slice(0, SHOWN_CHARACTERS - 1).join('')}…`
    : label;
}

function toRow(item: LibraryItem): (string | number)[] {
  const { id, mime, size, createdAt, usage, usedBy, slot = '', model = '', cost, label = item.name } = item;
  return [
    ...[id, mime, formatSize(size), `${createdAt.slice(0, 16)}Z`, usage, listNames(usedBy, SHOWN_SESSIONS)],
    ...[slot, model, cost === undefined ? '' : Number(cost.toPrecision(6)), shortened(label ?? '')],
  ];
}

function show(terminal: Terminal, { items, total, offset, totals }: LibraryPage): void {
  if (items.length > 0) terminal.table([HEADINGS, ...items.map(toRow)]);
  else if (total === 0 && totals.count > 0) terminal.note('No file matches.');
  const stored = `${counted(totals.count, 'file')} stored (${formatSize(totals.bytes)})`;
  terminal.print(`${stored}, ${totals.unusedCount} unused (${formatSize(totals.unusedBytes)}).`);
  const next = offset + items.length;
  if (next < total) terminal.note(`${total - next} more match. Add --offset ${next}, or raise --limit.`);
}

export function ls(invocation: Invocation<LibraryQuery & { search?: string }>): Promise<number> {
  const { terminal, options } = invocation;
  const { kind, usage, search: q, session, limit, offset, scanLimit } = options;
  const query = { kind, usage, q, session, limit, offset, scanLimit };
  return withStore(invocation, 'read', async (runtime) => {
    const page = await featuresOf(runtime).library.list(query);
    for (const { sessionId, reason } of page.scan.gaps) {
      const cause = reason === 'over-limit' ? 'has more records than --scan-limit' : 'could not be read';
      terminal.warning(`Session "${sessionId}" ${cause}, so no file is known to be unused.`);
    }
    if (options.json) terminal.json(page);
    else show(terminal, page);
  });
}

const LINES_PER_WRITE = 5000;

interface GcOptions {
  yes?: boolean;
  olderThan?: number;
  keepRecent?: number;
  maxSize?: number;
  deleteSession?: string;
  scanLimit: number;
}

/** In a dry run, what would happen. */
interface Outcome {
  deletedIds: string[];
  bytesDeleted: number;
  retained: number;
  bytesRetained: number;
}

async function applyPolicy(runtime: Runtime, options: GcOptions): Promise<Outcome> {
  const { yes, olderThan: maxAgeMs, keepRecent: keepRecentBytes, maxSize, scanLimit } = options;
  const hasRule = maxAgeMs !== undefined || keepRecentBytes !== undefined;
  const policy = { maxAgeMs, keepRecentBytes, maxBytes: maxSize ?? (hasRule ? undefined : 0) };
  const result = await featuresOf(runtime).library.cleanup({ ...policy, dryRun: !yes, scanLimit });
  const { deletedIds, bytesDeleted, retained, bytesRetained } = result;
  return { deletedIds, bytesDeleted, retained, bytesRetained };
}

async function deleteSession(runtime: Runtime, id: string, options: GcOptions): Promise<Outcome> {
  const session = await runtime.getSession(id);
  if (!session) {
    throw new MediaError('NOT_FOUND', `There is no session "${id}". "mediawire ls" shows those with files.`);
  }
  // Plan first, so that an incomplete scan fails before the session is deleted.
  const plan = applyPolicy(runtime, { ...options, yes: false });
  if (options.yes) return plan.then(() => session.delete()).then(() => applyPolicy(runtime, options));

  const { deletedIds, bytesDeleted, retained, bytesRetained } = await plan;
  const freed = await featuresOf(runtime).library.heldOnlyBy(id, options.scanLimit);
  return {
    deletedIds: deletedIds.concat(freed.ids),
    bytesDeleted: bytesDeleted + freed.bytes,
    retained: retained - freed.ids.length,
    bytesRetained: bytesRetained - freed.bytes,
  };
}

/** A batch at a time, because the list may name every file in the store. */
async function printIds(
  terminal: Terminal,
  ids: readonly string[],
  toLine: (id: string, isLast: boolean) => string,
): Promise<void> {
  for (let start = 0; start < ids.length; start += LINES_PER_WRITE) {
    const batch = ids.slice(start, start + LINES_PER_WRITE);
    terminal.print(batch.map((id, index) => toLine(id, start + index === ids.length - 1)).join('\n'));
    await setImmediate();
  }
}

async function printJson(terminal: Terminal, outcome: Outcome, dryRun: boolean): Promise<void> {
  const [before, after] = JSON.stringify({ dryRun, ...outcome, deletedIds: [] }, null, 2).split('[]');
  terminal.print(`${before}[`);
  await printIds(terminal, outcome.deletedIds, (id, isLast) => `    "${id}"${isLast ? '' : ','}`);
  terminal.print(`  ]${after}`);
}

export function gc(invocation: Invocation<GcOptions>): Promise<number> {
  const { terminal, options } = invocation;
  const { yes, deleteSession: sessionId } = options;
  return withStore(invocation, yes ? 'write' : 'read', async (runtime) => {
    const outcome = await (sessionId === undefined
      ? applyPolicy(runtime, options)
      : deleteSession(runtime, sessionId, options));

    if (options.json) await printJson(terminal, outcome, !yes);
    else {
      const { deletedIds, bytesDeleted, retained, bytesRetained } = outcome;
      await printIds(terminal, deletedIds, (id) => id);
      const session = sessionId === undefined ? '' : `session "${sessionId}" and `;
      const files = `${counted(deletedIds.length, 'file')} (${formatSize(bytesDeleted)})`;
      const kept = `keeping ${retained} (${formatSize(bytesRetained)})`;
      terminal.print(`${yes ? 'Deleted' : 'Would delete'} ${session}${files}, ${kept}.`);
    }
    if (!yes) terminal.note('This was a dry run. Add --yes to delete.');
  });
}

const FINDINGS = [
  ['missing', 'missing'],
  ['corrupt', 'corrupt'],
  ['orphans', 'orphan'],
  ['staleTemporaries', 'temporary'],
] as const;

export function verify(invocation: Invocation<{ repair?: boolean }>): Promise<number> {
  const { terminal, options } = invocation;
  return withStore(invocation, options.repair ? 'write' : 'read', async (runtime) => {
    const { wrongTotals, ...report } = await featuresOf(runtime).reports.verify(options);
    const findings = FINDINGS.flatMap(([key, label]) => report[key].map((name) => [label, name]));
    const isSound = findings.length === 0 || report.repaired;

    if (options.json) terminal.json({ ...report, wrongTotals });
    else {
      terminal.table(findings);
      const verb = report.repaired ? 'repaired' : 'found';
      terminal.print(
        `Checked ${counted(report.checked, 'file')}, and ${verb} ${counted(findings.length, 'fault')}.`,
      );
      if (wrongTotals > 0) {
        const totals = counted(wrongTotals, 'wrong spending total');
        terminal.print(
          options.repair
            ? `Corrected ${totals}.`
            : `Found ${totals}, which budgets read. --repair corrects that.`,
        );
      }
    }
    if (!isSound) {
      terminal.note(
        'Restore lost files from a backup, or add --repair to remove all of these. A request whose',
      );
      terminal.note('file was removed is paid for again.');
    }
    return isSound && (wrongTotals === 0 || options.repair) ? EXIT.ok : EXIT.failed;
  });
}
