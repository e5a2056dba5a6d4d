import { dirname, resolve as resolvePath } from 'node:path';
import { MediaError } from '../../../sdk/errors.js';
import type { MediaKind } from '../../../sdk/index.js';
import { KIND_NAMES } from '../kinds/index.js';
import { nearest, suggest } from './near-miss.js';
import { concernsBudgets, readBudgets, readOutline } from './outline.js';
import { parseDocument, readDocument } from './read-document.js';
import { readSlot, type SlotReading } from './read-slot.js';
import { createReport, errorsOf } from './settings.js';
import type { Config, ConfigProblem, Slot } from './slot.js';
import { kindMeantBy, kindNamed } from './slot-kind.js';
import type { Env } from './variables.js';

const DEFAULT_CONCURRENCY = 4;
const MAX_CHAIN_SLOTS = 100;

/** The media slots by name, in the file's order. */
type Readings = ReadonlyMap<string, SlotReading>;

/**
 * Reads `llm.toml`, from a path or as text. It rejects only for a file that cannot be read or parsed:
 * anything else is listed in `problems`, and stops at most its own slot.
 */
export async function loadConfig(source: string | { toml: string }, env: Env): Promise<Config> {
  const isFile = typeof source === 'string';
  const label = isFile ? resolvePath(source) : 'The configuration';
  const document = isFile ? await readDocument(label) : parseDocument(source.toml, label);
  const outline = readOutline(document, env);
  const readings = outline.tables.flatMap(([name, table]) => readSlot(name, table, env) ?? []);
  const byName = new Map(readings.map((reading) => [reading.summary.name, reading]));
  for (const reading of readings) checkFallbacks(reading, byName);
  const textSlots = outline.tables.map(([name]) => name).filter((name) => !byName.has(name));
  const working = workingSlots(readings);
  const budgetReport = createReport();
  const budgets = readBudgets(outline.budgets, [...byName.keys()], budgetReport);
  const fileProblems = [...outline.problems, ...budgetReport.problems];

  // A broken default slot stays the default, so that a call is never billed to another slot unasked.
  const defaults = new Map(KIND_NAMES.map((kind) => [kind, defaultSlot(readings, kind)]));

  const overlooked = outline.tables.flatMap(([name, table]): ConfigProblem[] => {
    const kind = kindMeantBy(name);
    if (!kind || defaults.get(kind) || byName.has(name) || 'tag' in table) return [];
    const report = createReport(name);
    report.warning(
      'tag',
      `is not set, so this counts as a text model's slot. Set tag = "${kind}" to use it.`,
    );
    return report.problems;
  });

  function chain(kind: MediaKind, presetId?: string): [Slot, ...Slot[]] {
    const reading = presetId === undefined ? defaults.get(kind) : byName.get(presetId);
    if (!reading) {
      const absence = `${label} has no ${kind} slot${presetId === undefined ? '' : ` named "${presetId}"`}.`;
      const remedy = remedyForAbsence(readings, textSlots, kind, presetId);
      throw new MediaError(
        'CONFIG_ERROR',
        [`${absence} ${remedy}`, ...errorsOf(outline.problems)].join('\n'),
      );
    }
    const { name, kind: actual = kind } = reading.summary;
    if (actual !== kind) {
      const message = `[covel.${name}] is for ${actual}, not ${kind}. Name another slot, or set tag = "${kind}".`;
      throw new MediaError('CONFIG_ERROR', message);
    }
    const slot = working.get(name);
    if (!slot) throw new MediaError('CONFIG_ERROR', errorsOf(reading.report.problems).join('\n'));
    const [, ...fallbacks] = chainOf(name, byName);
    const others = fallbacks.flatMap((fallback) => working.get(fallback) ?? []);
    // The whole chain uses one `reuse`. Otherwise its slots would not see each other's attempts, and two could buy one
    // request.
    return [slot, ...others.map((other) => ({ ...other, reuse: slot.reuse }))];
  }

  function resolve(kind: MediaKind, presetId?: string): Slot {
    const [slot] = chain(kind, presetId);
    if (slot.keyProblem) throw new MediaError('CONFIG_ERROR', slot.keyProblem, { reason: 'auth' });
    return slot;
  }

  return {
    directory: isFile ? dirname(label) : process.cwd(),
    plugins: outline.plugins,
    slots: readings.map(({ summary }) => summary),
    textSlots,
    problems: [...fileProblems, ...readings.flatMap(({ report }) => report.problems), ...overlooked],
    budgets,
    budgetErrors: errorsOf(fileProblems.filter((problem) => concernsBudgets(problem, document))),
    resolve,
    chain,
  };
}

/** The same slots, with no fallbacks and no `retryUnknown`. */
export function withoutSecondTries(config: Config): Config {
  return { ...config, chain: (kind, name) => [{ ...config.chain(kind, name)[0], retryUnknown: false }] };
}

function defaultSlot(readings: SlotReading[], kind: MediaKind): SlotReading | undefined {
  const ofKind = readings.filter(({ summary }) => (summary.kind ?? kindNamed(summary.name)) === kind);
  return (
    ofKind.find(({ summary }) => summary.name === kind) ??
    ofKind.find(({ summary }) => kindNamed(summary.name) === kind) ??
    ofKind.find(({ isChatModel }) => !isChatModel) ??
    ofKind[0]
  );
}

function lowest(values: readonly (number | undefined)[]): number | undefined {
  const given = values.filter((value) => value !== undefined);
  return given.length > 0 ? Math.min(...given) : undefined;
}

/** Slots of one account share one queue, so each gets the lowest limits that any of them sets. */
function workingSlots(readings: SlotReading[]): Map<string, Slot> {
  const accounts = new Map<string, NonNullable<SlotReading['slot']>[]>();
  for (const slot of readings.flatMap((reading) => reading.slot ?? [])) {
    accounts.set(slot.account, [...(accounts.get(slot.account) ?? []), slot]);
  }
  return new Map(
    [...accounts.values()].flatMap((slots) => {
      const concurrency = lowest(slots.map((slot) => slot.concurrency)) ?? DEFAULT_CONCURRENCY;
      const shared = {
        concurrency: lowest(slots.map((slot) => slot.accountLimit?.concurrency)),
        perMinute: lowest(slots.map((slot) => slot.accountLimit?.perMinute)),
      };
      const accountLimit = shared.concurrency || shared.perMinute ? shared : undefined;
      return slots.map((slot) => [slot.name, { ...slot, concurrency, accountLimit }] as const);
    }),
  );
}

function remedyForAbsence(
  readings: SlotReading[],
  textSlots: string[],
  kind: MediaKind,
  name?: string,
): string {
  const usable = readings.filter(({ summary }) => summary.kind === kind).map(({ summary }) => summary.name);
  const meant =
    nearest(name ?? kind, [...usable, ...textSlots]) ??
    textSlots.find((other) => name === undefined && kindMeantBy(other) === kind);
  if (meant && textSlots.includes(meant)) {
    return `[covel.${meant}] counts as a text model's slot. Set tag = "${kind}" there to use it.`;
  }
  if (meant) return `Did you mean "${meant}"?`;
  if (usable.length > 0) return `Add it, or use one of: ${usable.join(', ')}.`;
  return `Add a [covel.${name ?? kind}] table with a provider and a model.`;
}

/** The slot, then each of its fallbacks followed by that one's own, each once. It stops just past the limit. */
function chainOf(name: string, readings: Readings, chain = new Set<string>()): Set<string> {
  if (chain.has(name) || chain.size > MAX_CHAIN_SLOTS) return chain;
  chain.add(name);
  for (const next of readings.get(name)?.fallback ?? []) chainOf(next, readings, chain);
  return chain;
}

function faultOf({ summary }: SlotReading, target: string, readings: Readings): string | undefined {
  const kind = readings.get(target)?.summary.kind;
  if (!readings.has(target)) {
    return `which is not a media slot. ${suggest(target, [...readings.keys()], 'Add that slot, or remove the name.')}`;
  }
  if (kind && kind !== summary.kind)
    return `which is for ${kind}, not ${summary.kind}. Name a ${summary.kind} slot.`;
  if (!chainOf(target, readings).has(summary.name)) return undefined;
  return `which leads back to "${summary.name}". Remove one fallback, so that the chain ends.`;
}

/** Stops a slot whose `fallback` has a wrong name. */
function checkFallbacks(reading: SlotReading, readings: Readings): void {
  const { report } = reading;
  for (const target of reading.fallback ?? []) {
    const fault = faultOf(reading, target, readings);
    if (fault) report.error('fallback', `names "${target}", ${fault}`);
  }
  if (chainOf(reading.summary.name, readings).size > MAX_CHAIN_SLOTS) {
    report.error('fallback', `makes a chain of more than ${MAX_CHAIN_SLOTS} slots. Shorten it.`);
  }
  if (report.hasError('fallback')) reading.slot = undefined;
}
