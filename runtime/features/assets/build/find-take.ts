import { join, posix } from 'node:path';
import { MediaError } from '../../../../sdk/errors.js';
import { sha256 } from '../../../core/store/bytes.js';
import type { Manifest } from '../manifest/asset.js';
import { lfsError, type Take } from '../pack/pack-format.js';
import { requestHashOf } from '../pack/request-key.js';
import { hashesIn, type Target, targetOf, type Work, whyUnfit } from './assess.js';
import { fallbackThatMade, madeByOf, modelChange } from './made-by.js';
import {
  callOf,
  describeFile,
  estimateTake,
  findStored,
  type Maker,
  readProjectFile,
  takeByHand,
} from './maker.js';
import { type HeldRecord, LFS_POINTER, type PackFolder, placeOf } from './pack-folder.js';
import { foreignFileError } from './pack-writer.js';
import { hashesOf, keyOf, lastNumber, takesFor, takesIn } from './record.js';
import { formatCost } from './report.js';

// Before anything is bought, this looks for a take that is paid for already.

/** A take that exists, perhaps with the record that it moves from, or else the number of the take to generate. */
type Found = { take: Take; from?: HeldRecord } | { number: number };

/** `spare` are the hashes of files in the asset's place that are kept elsewhere, and so may be overwritten. */
export type Source = Found & { spare: string[] };

export type TakeFinder = (target: Target, work: Work) => Promise<Source>;

/** The pack as it was before the build, which changes it. */
interface PackTakes {
  /** The record that a renamed asset or a renumbered row had. */
  predecessorOf(target: Target, inTheWay: readonly string[]): HeldRecord | undefined;
  /** The generated takes of a request, each once. The chosen ones come first. */
  takesOf(key: string): Take[];
}

/** Of several assets with one request, a name that ends the same is the better match. */
function cluesTo(name: string, requestHash: string): string[] {
  return [`${posix.basename(name)} ${requestHash}`, requestHash];
}

function indexPack(manifest: Manifest, folder: PackFolder): PackTakes {
  const records = [...folder.records.values()];
  const assets = new Map([...manifest.assets.values()].map((asset) => [placeOf(asset.name), asset]));
  const vacated = new Map<string | undefined, HeldRecord>();
  for (const record of records) {
    const asset = assets.get(placeOf(record.name));
    const { chosen, recorded, rival } = record;
    const isInUse = asset && (chosen.byHand || targetOf(asset, hashesIn(folder)).key === keyOf(chosen));
    if (isInUse || recorded || manifest.files.has(record.name)) continue;
    for (const take of rival ? [chosen, rival] : [chosen]) {
      const clues = [hashesOf(take)[0], ...cluesTo(record.name, requestHashOf(take))];
      for (const clue of clues) if (!vacated.has(clue)) vacated.set(clue, record);
    }
  }

  const byKey = new Map<string, Map<string, Take>>();
  for (const take of [...records.map(({ chosen }) => chosen), ...records.flatMap(({ others }) => others)]) {
    const group = byKey.get(keyOf(take)) ?? new Map<string, Take>();
    const id = `${take.take} ${hashesOf(take)}`;
    if (!take.byHand && !group.has(id)) byKey.set(keyOf(take), group.set(id, take));
  }

  return {
    takesOf: (key) => [...(byKey.get(key)?.values() ?? [])],
    predecessorOf(target, inTheWay) {
      const { asset, key } = target;
      return [...inTheWay.map((path) => folder.contentAt(path)), ...cluesTo(asset.name, sha256(key))]
        .map((clue) => vacated.get(clue))
        .find((record) => record && !whyUnfit(target, record.chosen));
    },
  };
}

/** Why a new take must not replace the chosen one, unless the author says so. */
export function whyNoReplacement(
  { slots, refresh, isNamed }: Target,
  old: Take | undefined,
  { madeBy, placeholder }: Pick<Take, 'madeBy' | 'placeholder'>,
): string | undefined {
  // --refresh is often given for the whole manifest, with no thought of a teammate's placeholder slots.
  const isAsked = refresh && (isNamed || !placeholder);
  return old && madeBy && !isAsked ? modelChange(old, madeBy, slots) : undefined;
}

export function createTakeFinder(manifest: Manifest, maker: Maker): TakeFinder {
  const { run, folder, history } = maker;
  const pack = indexPack(manifest, folder);
  const placeholderSlots = new Map<string, boolean>();

  /** Who would make a new take: the first slot that has a key. */
  async function expectedMaker(target: Target): Promise<Pick<Take, 'madeBy' | 'placeholder'>> {
    const slot = target.slots.find(({ keyProblem }) => !keyProblem) ?? target.slots[0];
    if (!slot) return {};
    if (!placeholderSlots.has(slot.name)) {
      // A request that cannot be described fails again when it is priced, and is reported there.
      const call = await callOf(maker, { ...target, fileOf: () => undefined }, 1);
      for (const each of await run.describe(target.asset.kind, call).catch(() => [])) {
        placeholderSlots.set(each.slot, each.placeholder ?? false);
      }
    }
    return { madeBy: madeByOf(slot, target.request), placeholder: placeholderSlots.get(slot.name) };
  }

  async function priceOf(target: Target, number: number): Promise<string> {
    const estimate = await estimateTake(maker, target, number).catch(() => undefined);
    if (estimate?.cached) return 'at no cost';
    return estimate?.cost === undefined ? "at the provider's price" : `for ${formatCost(estimate.cost)}`;
  }

  /** A take that was chosen is found, or missed. Nothing stands in for it unasked, since that would be another picture. */
  async function recover(target: Target, record: HeldRecord): Promise<Found> {
    const { asset, force } = target;
    const { chosen } = record;
    if (await history.isAvailable(chosen)) return { take: chosen, from: record };
    const pointer = folder.pathsOf(record).find((path) => folder.contentAt(path) === LFS_POINTER);
    if (pointer) throw lfsError(join(folder.path, pointer));
    if (chosen.placeholder) return { number: chosen.take };

    const { isInLfs, sentence } = await history.whereIs(chosen);
    const number = asset.take ?? lastNumber(takesFor(target.key, takesIn(record))) + 1;
    if (force && !isInLfs) return toBuy(target, number);
    const price = await priceOf(target, number);
    const remedy = isInLfs ? '' : ` To buy a new take ${price}, run: mediawire build "${asset.name}" --force`;
    throw new MediaError('NOT_FOUND', `The file of its chosen take is missing. ${sentence}${remedy}`);
  }

  async function toBuy(target: Target, number: number): Promise<Found> {
    const { asset } = target;
    const old = folder.recordOf(asset.name)?.chosen;
    const change = old && whyNoReplacement(target, old, await expectedMaker(target));
    if (!change) return { number };
    const price = await priceOf(target, number);
    const remedy = `To allow that, ${price}, run: mediawire build "${asset.name}" --refresh`;
    throw new MediaError('CONFLICT', `It is out of date, but ${change}. ${remedy}`);
  }

  async function firstAvailable(target: Target, takes: readonly Take[]): Promise<Take | undefined> {
    const old = folder.recordOf(target.asset.name)?.chosen;
    for (const take of takes) {
      const isStandIn = take.placeholder || fallbackThatMade(take, target.slots);
      if (whyUnfit(target, take) || (isStandIn && whyNoReplacement(target, old, take))) continue;
      if (await history.isAvailable(take)) return take;
      const { isInLfs, sentence } = await history.whereIs(take);
      if (isInLfs) throw new MediaError('NOT_FOUND', `It was made before. ${sentence}`);
    }
    return undefined;
  }

  async function formerTakes({ asset, key }: Target): Promise<Take[]> {
    const former = await history.formerTakes(key);
    const own = former.filter(({ name }) => name === asset.name);
    return [...own, ...former].map(({ take }) => take);
  }

  async function find(target: Target, { restores, inTheWay }: Work): Promise<Found> {
    const { asset, key, slots } = target;
    const record = folder.recordOf(asset.name);
    if (asset.file)
      return { take: takeByHand(target, [await describeFile(target, await readProjectFile(asset.file))]) };
    if (restores && record) return recover(target, record);

    const predecessor = pack.predecessorOf(target, inTheWay);
    if (predecessor?.rival) {
      const problem = `It was "${predecessor.name}", which has a merge conflict`;
      const remedy =
        'Settle that under its old name with "mediawire pick", or keep one side with "git checkout"';
      throw new MediaError('CONFLICT', `${problem}. ${remedy}.`);
    }
    const isStandIn = predecessor?.chosen.placeholder && record && !record.chosen.placeholder;
    if (predecessor && !isStandIn) return recover(target, predecessor);

    const own = takesIn(record).filter((take) => keyOf(take) === key);
    const take =
      (await firstAvailable(target, [...own, ...pack.takesOf(key)])) ??
      (await firstAvailable(target, await formerTakes(target)));
    if (take) return { take };

    // Under the number that a fallback answered, the store would answer in place of the first slot.
    const answered = own.filter((each) => fallbackThatMade(each, slots));
    const number = asset.take ?? lastNumber(answered) + 1;
    const stored = inTheWay.length > 0 && (await findStored(maker, target, number));
    return stored ? { take: stored } : toBuy(target, number);
  }

  /** Throws unless what lies in the asset's place is the take itself, or one that the store or Git still has. */
  async function spareFiles(target: Target, { inTheWay }: Work, found?: Found): Promise<string[]> {
    const spare: string[] = [];
    for (const path of inTheWay) {
      const content = folder.contentAt(path) ?? '';
      const takes = [...(found && 'take' in found ? [found.take] : []), ...(await formerTakes(target))];
      if (!takes.flatMap(hashesOf).includes(content)) throw foreignFileError(folder, target.asset, path);
      spare.push(content);
    }
    return spare;
  }

  return async (target, work) => {
    const found = await find(target, work).catch(async (error: unknown) => {
      // An edited file is the nearer cause, and adopting it settles both.
      await spareFiles(target, work);
      throw error;
    });
    return { ...found, spare: await spareFiles(target, work, found) };
  };
}
