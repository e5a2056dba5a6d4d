import { internalsOf } from '../../create-runtime.js';
import { createLibrary, type LibraryPage, type LibraryQuery } from '../../sessions/library/library.js';
import { EXIT, type Invocation } from '../invocation.js';
import { counted, formatSize } from '../quantities.js';
import type { Terminal } from '../terminal.js';
import { withStore } from '../with-runtime.js';

const SHOWN_SESSIONS = 3;

function sessionList(ids: string[]): string {
  const more = ids.length > SHOWN_SESSIONS ? ` and ${ids.length - SHOWN_SESSIONS} more` : '';
  return ids.slice(0, SHOWN_SESSIONS).join(', ') + more;
}

function show(terminal: Terminal, { items, total, offset, totals }: LibraryPage): void {
  const rows = items.map(({ id, mime, size, createdAt, usage, usedBy, name = '' }) => [
    ...[id, mime, formatSize(size), `${createdAt.slice(0, 16)}Z`],
    ...[usage, sessionList(usedBy), name],
  ]);
  if (rows.length > 0)
    terminal.table([['ID', 'TYPE', 'SIZE', 'STORED', 'USAGE', 'SESSIONS', 'NAME'], ...rows]);
  const stored = `${counted(totals.count, 'file')} stored (${formatSize(totals.bytes)})`;
  terminal.print(`${stored}, ${totals.unusedCount} unused (${formatSize(totals.unusedBytes)}).`);
  const next = offset + items.length;
  if (next < total) terminal.note(`${total - next} more match. Add --offset ${next}, or raise --limit.`);
}

export function ls(invocation: Invocation<LibraryQuery>): Promise<number> {
  const { terminal, options } = invocation;
  const { kind, usage, limit, offset, scanLimit } = options;
  return withStore(invocation, async (runtime) => {
    const page = await createLibrary(internalsOf(runtime)).list({ kind, usage, limit, offset, scanLimit });
    for (const { sessionId, reason } of page.scan.gaps) {
      const cause = reason === 'over-limit' ? 'has more records than --scan-limit' : 'could not be read';
      terminal.warning(`Session "${sessionId}" ${cause}, so no file is known to be unused.`);
    }
    if (options.json) terminal.json(page);
    else show(terminal, page);
    return EXIT.ok;
  });
}
