import { MediaError } from '../../../../sdk/errors.js';
import type { MediaKind, Metadata } from '../../../../sdk/index.js';
import type { Generated } from '../../../core/generation/result.js';
import { sha256 } from '../../../core/store/bytes.js';
import type { RunPolicy } from '../../sessions/plugin-context.js';
import { fileStem, foldPath, nameProblem } from '../pack/asset-name.js';
import { indexByRequest } from '../pack/load-pack.js';
import { packKeyOf, packRequestOf } from '../pack/request-key.js';
import { type BuildHost, createMaker, type Maker, takeOfResult } from './maker.js';
import { installRecord, withLockedPack } from './pack-writer.js';
import { takesIn, withChosen } from './record.js';
import { type AssetReport, builtReport } from './report.js';

const MAX_SLUG_LENGTH = 40;

interface RecordedCall {
  kind: MediaKind;
  request: Metadata;
  key: string;
  take?: number;
  /** Its `metadata.asset`. */
  wantedName: unknown;
  result: Generated;
}

function recorder(calls: RecordedCall[]): RunPolicy['onRequest'] {
  return (kind, given) => {
    // Read before the call, since a plugin may change and reuse the object.
    const { take, metadata } = Object(given);
    const request = structuredClone(packRequestOf(kind, Object(given)));
    const wantedName = metadata?.asset;
    return (result) => {
      if (!request || result.refs.length === 0) return;
      const key = packKeyOf({ kind, request });
      calls.push({ kind, request, key, take, wantedName, result: structuredClone(result) });
    };
  };
}

/** Such as `image/a-harbour-at-dusk-3f2a91c07b44`: readable, and the same on every run. */
function nameFromRequest({ kind, request, key, take = 1 }: RecordedCall): string {
  const text = String(request.prompt ?? request.text ?? '').toLowerCase();
  const opening = [...text.normalize()].slice(0, MAX_SLUG_LENGTH).join('');
  const words = opening.match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
  return `${kind}/${[...words, sha256(`${take} ${key}`).slice(0, 12)].join('-')}`;
}

async function writeCalls(calls: RecordedCall[], { run, folder, history }: Maker): Promise<AssetReport[]> {
  const entries = [...folder.records.values()].map(folder.entryOf);
  const findPacked = indexByRequest(entries);
  const stemsOf = (name: string, files: readonly unknown[]): string[] =>
    files.map((_, index) => foldPath(fileStem(name, index)));
  const owners = new Map(
    entries.flatMap(({ name, files }) => stemsOf(name, files).map((stem) => [stem, name])),
  );
  const reports = new Map<string, AssetReport>();

  /** A name may pass from an earlier recording to a changed request, but not from anything still in use. */
  function nameFor(call: RecordedCall): string {
    const name = typeof call.wantedName === 'string' ? call.wantedName.trim().normalize() : '';
    const holder = folder.recordOf(name);
    const isInUse = reports.has(name) || (holder && !holder.recorded);
    const clashes = stemsOf(name, call.result.refs).some((stem) => (owners.get(stem) ?? name) !== name);
    return nameProblem(name) || isInUse || clashes ? nameFromRequest(call) : name;
  }

  const fresh = new Map<string, RecordedCall>();
  for (const call of calls) {
    const entry = findPacked(call.key, call.take);
    if (entry && !folder.brokenFileOf(entry))
      reports.set(entry.name, builtReport('kept', folder.path, entry));
    else if (entry && !entry.recorded) {
      throw new MediaError(
        'CONFLICT',
        `A file of "${entry.name}" is missing or edited. Run "mediawire build".`,
      );
    } else fresh.set(`${call.key} ${call.take ?? 1}`, call);
  }
  // Calls end in any order, and that must not decide which of two gets a name.
  for (const id of [...fresh.keys()].sort()) {
    const call = fresh.get(id) as RecordedCall;
    const { kind, request, take = 1, result } = call;
    const name = nameFor(call);
    const made = takeOfResult({ kind, request, take }, result, run.config);
    const replaced = folder.recordOf(name);
    if (replaced) await history.keep(name, replaced.chosen);
    const record = { name, recorded: true, ...withChosen(made, takesIn(replaced), { keepsNumber: true }) };
    const entry = await installRecord(folder, record, history.read);
    for (const stem of stemsOf(name, entry.files)) owners.set(stem, name);
    reports.set(name, builtReport('made', folder.path, entry));
  }
  return [...reports.values()];
}

/** Runs `work`, and adds every generation that its listeners hear to the pack in `folder`. */
export function recordPack<Result>(
  folder: string,
  host: BuildHost,
  work: (listeners: Pick<RunPolicy, 'onRequest'>) => Promise<Result>,
): Promise<{ result: Result; assets: AssetReport[] }> {
  return withLockedPack(folder, host.run.config, async (pack) => {
    const calls: RecordedCall[] = [];
    const result = await work({ onRequest: recorder(calls) });
    return { result, assets: await writeCalls(calls, createMaker(host, pack)) };
  });
}
