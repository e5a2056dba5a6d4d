import type { MediaKind, Metadata } from '../../../../sdk/index.js';
import type { Config, Slot } from '../../../core/config/slot.js';
import { KINDS } from '../../../core/kinds/index.js';
import { sha256 } from '../../../core/store/bytes.js';
import { canonicalJson } from '../../../core/validation/plain-json.js';
import type { Asset } from '../manifest/asset.js';
import type { MadeBy, Take } from '../pack/pack-format.js';

// How a take compares with today's slots. It needs only llm.toml: no key, plugin or store.

/** Caches a slot's digest for requests that use none of its `voices`, since thousands of assets share a slot. */
const uncast = new WeakMap<Slot, string>();

const digestOf = (value: unknown): string => sha256(canonicalJson(value)).slice(0, 12);

/** The part of a slot's `voices` that a request uses, so that recasting one character leaves the others alone. */
function castOf({ kind, voices, defaults }: Slot, request: Metadata): Metadata | undefined {
  if (voices.size === 0) return undefined;
  const cast = new Map<string, string>();
  KINDS[kind].withVoices?.({ ...request, voice: request.voice ?? defaults.voice }, (name) => {
    const voice = voices.get(name.toLowerCase());
    if (voice !== undefined) cast.set(name.toLowerCase(), voice);
    return name;
  });
  return cast.size > 0 ? Object.fromEntries(cast) : undefined;
}

/**
 * Keys, addresses and limits differ between machines and shape no result, so they are left out. The digest
 * is stored: were its inputs to change, every pack would report a changed slot.
 */
function settingsOf(slot: Slot, request: Metadata): string {
  const { wireId, wireMetadata, defaults } = slot;
  const voices = castOf(slot, request);
  if (voices) return digestOf({ wireId, wireMetadata, defaults, voices });
  if (!uncast.has(slot)) uncast.set(slot, digestOf({ wireId, wireMetadata, defaults }));
  return uncast.get(slot) as string;
}

export function linesOf(request: Metadata): { text?: string; voice?: string }[] {
  return Array.isArray(request.script) ? request.script : [request];
}

function speakersOf({ defaults }: Slot, request: Metadata): string[] {
  const names = linesOf(request).map(({ voice }) => String(voice ?? request.voice ?? defaults.voice ?? ''));
  return [...new Set(names)];
}

/** A provider refuses a voice that it does not have, and a plan sends nothing, so only the slot's table can tell. */
export function voiceWarnings({ request, hasSpeaker }: Asset, slot: Slot | undefined): string[] | undefined {
  if (slot?.kind !== 'speech' || (slot.voices.size === 0 && !hasSpeaker)) return undefined;
  const providers = ['', slot.defaults.voice, ...slot.voices.values()];
  const remedy = `Unless it is one of the provider's, add it to "voices" in [covel.${slot.name}]`;
  const warnings = speakersOf(slot, request)
    .filter((name) => !slot.voices.has(name.toLowerCase()) && !providers.includes(name))
    .map((name) => `The speaker "${name}" is not mapped to a voice, so that name is sent. ${remedy}.`);
  return warnings.length > 0 ? warnings : undefined;
}

/** What a slot changes in a line before it is sent. */
function speechOf(slot: Slot, request: Metadata): Pick<MadeBy, 'voices' | 'pronounced'> {
  if (slot.kind !== 'speech') return {};
  const voices = speakersOf(slot, request).map((name) => slot.voices.get(name.toLowerCase()) ?? name);
  if (slot.pronounce.size === 0) return { voices };
  const extras = { ...slot.wireMetadata, ...(request.providerOptions as Metadata | undefined) };
  const sent = KINDS.speech.reword?.(request, { pronounce: slot.pronounce, extras }) ?? request;
  const [before, after] = [request, sent].map((input) => digestOf(linesOf(input).map(({ text }) => text)));
  return { voices, pronounced: before === after ? undefined : after };
}

export function madeByOf(slot: Slot, request: Metadata): MadeBy {
  const { provider, model } = slot;
  return { provider, model, settings: settingsOf(slot, request), ...speechOf(slot, request) };
}

/** A slot and then its fallbacks, whether or not they have keys. Empty where there is no such slot. */
export function slotsOf(config: Config | undefined, kind: MediaKind, name?: string): readonly Slot[] {
  try {
    return config?.chain(kind, name) ?? [];
  } catch {
    // A slot is needed only to make something, and that call reports what is wrong with it.
    return [];
  }
}

function modelOf({ provider, model }: MadeBy | Slot): string {
  return `${provider}/${model}`;
}

function slotThatMade(
  { madeBy, request = {} }: Omit<Take, 'files'>,
  slots: readonly Slot[],
): Slot | undefined {
  return slots.find(
    (slot) => madeBy && modelOf(slot) === modelOf(madeBy) && settingsOf(slot, request) === madeBy.settings,
  );
}

/** The fallback that made a take, if one did. */
export function fallbackThatMade(take: Take, slots: readonly Slot[]): Slot | undefined {
  const maker = slots.length > 1 ? slotThatMade(take, slots) : undefined;
  return maker === slots[0] ? undefined : maker;
}

/** How the slots differ from the one that made a take. Nothing where one of them did, or it is unknown. */
export function slotChange(take: Omit<Take, 'files'>, slots: readonly Slot[]): string | undefined {
  const [slot] = slots;
  if (!slot || !take.madeBy || slotThatMade(take, slots)) return undefined;
  const [before, now] = [take.madeBy, slot].map(modelOf);
  return before === now
    ? `the settings of the slot "${slot.name}" changed`
    : `made by ${before}, and the slot is now ${now}`;
}

/** Version 1 recorded no voices. They are known where the slot's digest is unchanged, now or without its `voices`. */
function recordedVoices(take: Take, slot: Slot): string[] | undefined {
  if (take.madeBy?.voices) return take.madeBy.voices;
  const maker = slotThatMade(take, [slot]) ?? slotThatMade(take, [{ ...slot, voices: new Map() }]);
  return maker && speechOf(maker, take.request ?? {}).voices;
}

/** Adds the voices to a take of version 1, so that a later recasting is noticed. */
export function withVoices(take: Take, config: Config | undefined): Take {
  const { madeBy, kind, request } = take;
  if (kind !== 'speech' || !madeBy) return take;
  const slots = slotsOf(config, kind, request?.presetId as string | undefined);
  const voices = slots.map((slot) => recordedVoices(take, slot)).find(Boolean);
  return voices ? { ...take, madeBy: { ...madeBy, voices } } : take;
}

function speechChange(take: Take, slot: Slot): string | undefined {
  const { voices, pronounced } = speechOf(slot, take.request ?? {});
  if (`${recordedVoices(take, slot) ?? voices}` !== `${voices}`) return 'its voice was recast';
  return pronounced === take.madeBy?.pronounced ? undefined : 'its pronunciation changed';
}

/**
 * Why a take of the right request is stale all the same. A placeholder that a fallback made waits for the first
 * slot's key, unless `assumesKeys`.
 */
export function whyOutdated(take: Take, slots: readonly Slot[], assumesKeys: boolean): string | undefined {
  const [first] = slots;
  const { madeBy } = take;
  if (!first || !madeBy) return undefined;
  if (take.placeholder) {
    const maker = slotThatMade(take, slots);
    const isCurrent = maker === first || (maker && first.keyProblem && !assumesKeys);
    if (!isCurrent) return `it is a placeholder, and the slot is now ${modelOf(first)}`;
  }
  if (take.kind !== 'speech') return undefined;
  const changes = slots
    .filter((slot) => modelOf(slot) === modelOf(madeBy))
    .map((slot) => speechChange(take, slot));
  return changes.every(Boolean) ? changes[0] : undefined;
}

/** Describes the change where another model would replace a paid take. The first slot may replace its fallback's. */
export function modelChange(old: Take, maker: MadeBy | Slot, slots: readonly Slot[]): string | undefined {
  if (!old.madeBy || old.placeholder) return undefined;
  const [before, now] = [old.madeBy, maker].map(modelOf) as [string, string];
  const models = slots.map(modelOf);
  const isAllowed = now === before || (now === models[0] && models.includes(before));
  return isAllowed ? undefined : `${now} would replace what ${before} made`;
}
