import { MediaError } from '../../../sdk/errors.js';
import { internalsOf } from '../../create-runtime.js';
import type { Runtime } from '../../runtime-types.js';
import { createLibrary } from '../../sessions/library/library.js';
import { EXIT, type Invocation } from '../invocation.js';
import { counted, formatSize } from '../quantities.js';
import { withStore } from '../with-runtime.js';

interface Options {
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

function applyPolicy(runtime: Runtime, options: Options): Promise<Outcome> {
  const { yes, olderThan: maxAgeMs, keepRecent: keepRecentBytes, maxSize, scanLimit } = options;
  const hasRule = maxAgeMs !== undefined || keepRecentBytes !== undefined;
  const policy = { maxAgeMs, keepRecentBytes, maxBytes: maxSize ?? (hasRule ? undefined : 0) };
  return createLibrary(internalsOf(runtime)).cleanup({ ...policy, dryRun: !yes, scanLimit });
}

async function deleteSession(runtime: Runtime, id: string, options: Options): Promise<Outcome> {
  const session = await runtime.getSession(id);
  if (!session) {
    throw new MediaError('NOT_FOUND', `There is no session "${id}". "mediawire ls" shows those with files.`);
  }
  // Planned first, so that a scan which refuses does so while the session is still there.
  const plan = await applyPolicy(runtime, { ...options, yes: false });
  if (options.yes) return session.delete().then(() => applyPolicy(runtime, options));

  const everything = { limit: Number.MAX_SAFE_INTEGER, scanLimit: options.scanLimit };
  const { items } = await createLibrary(internalsOf(runtime)).list(everything);
  const freed = items.filter(({ usedBy }) => usedBy.length === 1 && usedBy[0] === id);
  const bytes = freed.reduce((total, { size }) => total + size, 0);
  return {
    deletedIds: [...plan.deletedIds, ...freed.map((item) => item.id)],
    bytesDeleted: plan.bytesDeleted + bytes,
    retained: plan.retained - freed.length,
    bytesRetained: plan.bytesRetained - bytes,
  };
}

export function gc(invocation: Invocation<Options>): Promise<number> {
  const { terminal, options } = invocation;
  const { yes, deleteSession: sessionId } = options;
  return withStore(invocation, async (runtime) => {
    const { deletedIds, bytesDeleted, retained, bytesRetained } = await (sessionId === undefined
      ? applyPolicy(runtime, options)
      : deleteSession(runtime, sessionId, options));

    if (options.json) terminal.json({ dryRun: !yes, deletedIds, bytesDeleted, retained, bytesRetained });
    else {
      for (const id of deletedIds) terminal.print(id);
      const session = sessionId === undefined ? '' : `session "${sessionId}" and `;
      const files = `${counted(deletedIds.length, 'file')} (${formatSize(bytesDeleted)})`;
      const kept = `keeping ${retained} (${formatSize(bytesRetained)})`;
      terminal.print(`${yes ? 'Deleted' : 'Would delete'} ${session}${files}, ${kept}.`);
    }
    if (!yes) terminal.note('This was a dry run. Add --yes to delete.');
    return EXIT.ok;
  });
}
