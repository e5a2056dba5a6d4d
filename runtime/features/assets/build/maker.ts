import { randomBytes } from 'node:crypto';
import { readFile, stat } from 'node:fs/promises';
import { basename } from 'node:path';
import { hasCode, MediaError, messageOf } from '../../../../sdk/errors.js';
import type { MediaBytes, MediaKind, Metadata } from '../../../../sdk/index.js';
import type { Config } from '../../../core/config/slot.js';
import { checkMedia } from '../../../core/formats/check-media.js';
import type { Quote } from '../../../core/generation/estimate.js';
import { type Generated, sentencesOf } from '../../../core/generation/result.js';
import { KINDS } from '../../../core/kinds/index.js';
import { sha256 } from '../../../core/store/bytes.js';
import type { Runtime } from '../../../runtime-types.js';
import type { Run } from '../../sessions/run.js';
import type { FileSource } from '../manifest/asset.js';
import { fileStemOf } from '../pack/asset-name.js';
import {
  asCommitted,
  isLfsPointer,
  isSvg,
  lfsError,
  type PackEntry,
  type Take,
  type TakeFile,
} from '../pack/pack-format.js';
import { mapFiles } from '../pack/request-key.js';
import { keptFor, type Target } from './assess.js';
import { madeByOf, slotsOf } from './made-by.js';
import type { HeldRecord, PackFolder } from './pack-folder.js';
import { installRecord, type Leave, writeRecord } from './pack-writer.js';
import { hashesOf, isSameTake, takeFileOf, takesIn, withChosen, withOthers } from './record.js';
import { createTakeHistory, type TakeHistory } from './take-history.js';

const MAX_FILE_BYTES = 256 * 1024 * 1024;

/** Where a build's calls are made. The run has its cap and its signal. */
export interface BuildHost {
  runtime: Runtime;
  run: Run;
}

/** A take that the pipeline gave. `cost` is absent where the slot tells no price. */
export interface Purchase {
  take: Take;
  cost?: number;
  warnings?: string[];
}

/** What pricing, generating and installing a take work with. */
export interface Maker {
  run: Run;
  folder: PackFolder;
  history: TakeHistory;
}

/** A file to send, or to adopt. */
export type NamedBytes = Required<MediaBytes>;

function namedBytes(data: Uint8Array, fileName: string): NamedBytes {
  // The bytes decide every type but SVG's.
  return { data, fileName, mimeType: isSvg(fileName) ? 'image/svg+xml' : 'application/octet-stream' };
}

export async function readLocalFile(path: string): Promise<NamedBytes> {
  let data: Buffer;
  try {
    const found = await stat(path);
    if (!found.isFile() || found.size > MAX_FILE_BYTES)
      throw new Error('it must be a file of at most 256 MiB');
    data = await readFile(path);
  } catch (cause) {
    throw new MediaError('INVALID_REQUEST', `${path} cannot be read (${messageOf(cause)}).`, { cause });
  }
  if (isLfsPointer(data)) throw lfsError(path);
  return namedBytes(data, path);
}

/** A file that the manifest names, as it was when the manifest was read. */
export async function readProjectFile(file: { path: string; sha256: string }): Promise<NamedBytes> {
  const data = asCommitted((await readLocalFile(file.path)).data as Buffer, file.path);
  if (sha256(data) === file.sha256) return namedBytes(data, file.path);
  throw new MediaError('CONFLICT', `${file.path} changed during the build. Build again.`);
}

/** Checks and measures a file that a person made. Its bytes are kept as they are. */
export async function describeFile(
  { asset }: Target,
  { data, mimeType, fileName }: NamedBytes,
): Promise<TakeFile> {
  const { family = 'image' } = KINDS[asset.kind];
  const { mime, measures } = await checkMedia(family, data, mimeType).catch((cause: unknown) => {
    throw new MediaError('INVALID_MEDIA', `${fileName} is not a whole ${family} file. Use one that opens.`, {
      cause,
    });
  });
  return takeFileOf(sha256(data), mime, data.length, measures);
}

export function takeByHand({ asset, request }: Target, files: TakeFile[]): Take {
  return { take: 1, files, byHand: true, kind: asset.kind, request };
}

/** What a pack keeps of a call and its result. */
export function takeOfResult(
  call: { kind: MediaKind; request: Metadata; take: number },
  { measured, warnings, cues, promptHash, slot, placeholder }: Generated,
  config: Config,
): Take {
  const [maker] = slot === undefined ? [] : slotsOf(config, call.kind, slot);
  // The pack ships these warnings to every user, so leave out those about the author's bill.
  const shipped = warnings.flatMap((warning) => (warning.about === 'result' ? warning.message : []));
  return {
    ...{ ...call, promptHash, cues, placeholder },
    files: measured.map(({ id, mime, size, meta = {} }) => takeFileOf(id, mime, size, meta)),
    madeBy: maker && madeByOf(maker, call.request),
    warnings: shipped.length > 0 ? shipped : undefined,
  };
}

export function createMaker({ runtime, run }: BuildHost, folder: PackFolder): Maker {
  return { run, folder, history: createTakeHistory(run.context(), runtime.store, folder) };
}

async function loadSource(
  { folder, history }: Maker,
  target: Target,
  source: FileSource,
): Promise<MediaBytes> {
  if ('path' in source) return { ...(await readProjectFile(source)), fileName: basename(source.path) };
  const file = (target.fileOf ?? folder.fileOf)(source.asset);
  // Only a plan has no file yet. Random bytes stand in for it, so that the estimate cannot be a cache hit.
  if (!file) return namedBytes(randomBytes(16), source.asset);
  const path = folder.listing.spell(`${fileStemOf(source.asset)}.${file.extension}`);
  return namedBytes(await history.read({ ...file, path }), basename(path));
}

/** The request for a take, as the pipeline gets it. */
export async function callOf(maker: Maker, target: Target, take: number): Promise<Metadata> {
  const { name, kind, input, presetId, providerOptions, metadata } = target.asset;
  const loaded = new Map<FileSource, MediaBytes>();
  for (const source of Object.keys(KINDS[kind].fileFields).flatMap((field) => input[field] ?? [])) {
    loaded.set(source as FileSource, await loadSource(maker, target, source as FileSource));
  }
  const fields = mapFiles<FileSource>(kind, input, (source) => loaded.get(source));
  return { ...fields, presetId, providerOptions, take, metadata: { ...metadata, asset: name } };
}

export async function estimateTake(maker: Maker, target: Target, take: number): Promise<Quote> {
  return maker.run.estimate(target.asset.kind, await callOf(maker, target, take));
}

export async function generateTake(
  maker: Maker,
  target: Target,
  options: { take: number; cacheOnly?: boolean },
): Promise<Purchase> {
  const { take, cacheOnly } = options;
  const { kind } = target.asset;
  const result = await maker.run.generate(kind, { ...(await callOf(maker, target, take)), cacheOnly });
  return {
    take: takeOfResult({ kind, request: target.request, take }, result, maker.run.config),
    cost: result.cached ? 0 : result.usage?.cost,
    warnings: result.warnings.length > 0 ? sentencesOf(result) : undefined,
  };
}

/** The take that the store has under this number. It never pays. */
export async function findStored(maker: Maker, target: Target, take: number): Promise<Take | undefined> {
  try {
    return (await generateTake(maker, target, { take, cacheOnly: true })).take;
  } catch (error) {
    if (hasCode(error, 'NOT_CACHED') || hasCode(error, 'CONFIG_ERROR')) return undefined;
    throw error;
  }
}

/** Lists a take in a record without choosing it. Gives the sentence that says how to choose it. */
export async function setAside({ folder, history }: Maker, record: HeldRecord, take: Take): Promise<string> {
  const listed = withOthers(record, [take]);
  await history.keep(record.name, take);
  await writeRecord(folder, listed);
  const number = takesIn(listed).find((known) => isSameTake(known, take))?.take;
  return `To choose it, at no cost, run: mediawire pick "${record.name}" ${number}`;
}

/** Makes a take the asset's chosen one. What it replaces goes to the store first. `inherited` join its other takes. */
export async function installTake(
  { folder, history }: Maker,
  target: Target,
  given: Take,
  { inherited = [], ...leave }: Leave & { inherited?: Take[] } = {},
): Promise<PackEntry> {
  const { asset, force } = target;
  const take = { ...given, keptFor: keptFor(target, given) };
  const { name, metadata, file } = asset;
  const old = folder.recordOf(name);
  const inPlace = folder.pathsOf(old).map((path) => folder.contentAt(path));
  for (const earlier of takesIn(old)) {
    const isReplaced = earlier === old?.chosen || hashesOf(earlier).some((hash) => inPlace.includes(hash));
    if (isReplaced && !isSameTake(earlier, take)) await history.keep(name, earlier);
  }
  const keepsNumber = asset.take === take.take && !take.byHand;
  const record = { name, metadata, ...withChosen(take, takesIn(old), { keepsNumber }) };
  const read = file ? async () => (await readProjectFile(file)).data : history.read;
  return installRecord(folder, withOthers(record, inherited), read, { force, ...leave });
}
