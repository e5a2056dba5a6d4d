import { MediaError } from '../../../sdk/errors.js';
import type { MediaKind, Metadata } from '../../../sdk/index.js';
import type { Model, Provider, Rates } from '../../../wires/model.js';
import { datedPricing, findModel, PROVIDERS } from '../../../wires/models.js';
import { findKey } from '../../core/config/credentials.js';
import { setSlotKeys } from '../../core/config/edit-document.js';
import { OPENAI_WIRES } from '../../core/config/providers.js';
import { parseDocument } from '../../core/config/read-document.js';
import type { Config, SlotSummary } from '../../core/config/slot.js';
import type { Env } from '../../core/config/variables.js';
import { KIND_NAMES, routingKey } from '../../core/kinds/index.js';
import { formatAmount } from '../../core/ledger/index.js';
import type { MediaWire, WireRegistry } from '../../core/plugins/wire-registry.js';
import { isStartersOwn, withoutStarterComment } from './starter.js';

export interface SlotOptions {
  kind?: MediaKind;
  model?: string;
  slot?: string;
  baseUrl?: string;
}

/** A slot that is about to be written. */
export interface Choice {
  kind: MediaKind;
  model: string;
  facts?: Model;
}

/** A provider on its way into `llm.toml`. `text` is the file with the edits so far. */
export interface Edit {
  providerName: string;
  provider: Provider;
  options: SlotOptions;
  config?: Config;
  wires: Pick<WireRegistry, 'find'>;
  env: Env;
  text: string;
}

/** The file with one slot written, for a front end to accept or drop. */
interface SlotDraft {
  /** Throws where the slot is written in a way that cannot be edited. */
  write(): string;
  /** As in `[covel.image]`. */
  label: string;
  /** The provider and model that it would replace, where a person chose those. */
  chosen?: string;
  /** It has this provider and model already, so only its prices would change. */
  isSame: boolean;
  /** What was written, as a sentence. */
  note: string;
  warning?: string;
}

/** Each provider once: "gemini" is another name for "google". */
export function distinctProviders(): [string, Provider][] {
  return [...PROVIDERS].filter(([name]) => name !== 'gemini');
}

/** The first that a model has is its main rate. */
const UNITS = [
  ['perImage', 'a picture'],
  ['perSecond', 'a second'],
  ['perKChars', 'for 1,000 characters'],
  ['outputPerMToken', 'for a million output tokens'],
  ['perCall', 'a request'],
] as const satisfies [keyof Rates, string][];

/** Such as "0.07 to 0.14 USD a second". */
export function describePrice({ price }: Model): string {
  const [rate, unit] = UNITS.find(([name]) => price?.pricing[name] !== undefined) ?? [];
  if (!price || !rate) return '';
  const { pricing, currency = 'USD' } = price;
  const amounts = [pricing, ...(pricing.tiers ?? [])].flatMap((rates) => rates[rate] ?? []);
  const range = new Set([Math.min(...amounts), Math.max(...amounts)].map(formatAmount));
  return `${[...range].join(' to ')} ${currency} ${unit}`;
}

/** Keys that mean nothing to another model, and those that mean nothing to another provider. */
const MODELS_KEYS = [
  'providerRequestMetadata',
  'defaults',
  'pricing',
  'imageApi',
  'maxBatch',
  'maxTextLength',
  'maxUploadBytes',
  'maxUploadSeconds',
];
const PROVIDERS_KEYS = ['baseUrl', 'apiKey', 'headers', 'protocol', 'voices', 'accountLimit'];

/** What the user chose for a provider's slot, and another of its models takes as well. */
const KEPT_DEFAULTS = ['voice', 'language'];
const KEPT_METADATA = ['apiVersion', 'apiKeyHeader'];

const MUSIC_PLUGIN = 'music-providers';

function wireFor({ wires, musicWire }: Provider, kind: MediaKind): string | undefined {
  return kind === 'music' ? musicWire && `${MUSIC_PLUGIN}/${musicWire}` : wires[kind];
}

function refuse(message: string): never {
  throw new MediaError('INVALID_REQUEST', message);
}

export function usualChoices({ models }: Provider): Choice[] {
  return KIND_NAMES.flatMap((kind) => {
    const facts = models.find(({ kinds, price, shutdown }) => kinds.includes(kind) && price && !shutdown);
    return facts ? { kind, model: facts.id, facts } : [];
  });
}

/** Music needs a plugin, and a model with a wire of its own is made for another purpose. */
export function isOnRequest({ kind, facts }: Choice): boolean {
  return kind === 'music' || facts?.wire !== undefined;
}

export function choicesOf(name: string, provider: Provider, { kind, model, slot }: SlotOptions): Choice[] {
  const kinds = KIND_NAMES.filter((one) => wireFor(provider, one));
  if (kind && !kinds.includes(kind)) {
    refuse(`No built-in wire makes ${kind} on ${name}. It has: ${kinds.join(', ') || 'none'}.`);
  }
  if (model) {
    const facts = findModel(name, model);
    const known = facts?.kinds[0] ?? (kinds.length === 1 ? kinds[0] : undefined);
    if (kind && facts && !facts.kinds.includes(kind)) refuse(`"${model}" makes ${known}, not ${kind}.`);
    const made = kind ?? known;
    if (!made) refuse(`"${model}" is not a model that we know. Say what it makes with --kind.`);
    return [{ kind: made, model, facts }];
  }
  const choices = usualChoices(provider).filter((one) => (kind ? one.kind === kind : !isOnRequest(one)));
  if (choices.length === 0) refuse(`We know no ${kind ?? 'priced'} model of ${name}. Name one with --model.`);
  if (slot && choices.length > 1) refuse('--slot names one slot, so it needs --kind or --model.');
  return choices;
}

/** The slot that `--slot` names, or else the one that a request of this kind goes to. */
function slotInTheWay({ config, options }: Edit, kind: MediaKind): SlotSummary | undefined {
  const { slots = [], textSlots = [] } = config ?? {};
  const name = options.slot;
  const found = slots.find((one) => one.name === (name ?? kind));
  if (textSlots.includes(name ?? kind) || (found?.kind && found.kind !== kind)) {
    refuse(`[covel.${name ?? kind}] is not for ${kind}. Name another slot with --slot.`);
  }
  return found ?? (name ? undefined : slots.find((one) => one.kind === kind));
}

function tableOf({ text }: Edit, name: string): Metadata {
  return (parseDocument(text, 'The configuration').covel as Record<string, Metadata>)[name] ?? {};
}

function isStandIn(edit: Edit, { name, kind, wireId = '' }: SlotSummary): boolean {
  const wire = kind && (edit.wires.find(kind, wireId)?.wire as MediaWire | undefined);
  return wire?.placeholder === true || isStartersOwn(tableOf(edit, name));
}

/** `ours`, with those of the user's keys that are `kept`. Nothing where that is empty. */
function merged(ours: Metadata | undefined, theirs: unknown, kept: string[]): Metadata | undefined {
  const own = Object.entries(theirs ?? {}).filter(([key]) => kept.includes(key));
  return ours || own.length > 0 ? { ...ours, ...Object.fromEntries(own) } : undefined;
}

function keysOf(edit: Edit, name: string, { kind, model, facts }: Choice, old?: SlotSummary): Metadata {
  const { providerName, provider, options, env } = edit;
  const { baseUrl } = options;
  const pricing = facts && datedPricing(facts);
  const isSameProvider = old?.provider === providerName;
  // Other defaults would change every request's hash, and buy it all again.
  if (isSameProvider && old.model === model)
    return { ...(baseUrl && { baseUrl }), ...(pricing && { pricing }) };

  const outdated = [...(isSameProvider ? [] : PROVIDERS_KEYS), ...MODELS_KEYS];
  const key = findKey(providerName, env);
  const wire = facts?.wire ?? wireFor(provider, kind);
  // Named, so that the slot keeps its format if it is later given a proxy's address.
  const isNamed = kind === 'music' || (OPENAI_WIRES[kind] && wire !== OPENAI_WIRES[kind]);
  const route = isNamed ? { [routingKey(kind)]: wire } : undefined;
  const before = isSameProvider ? tableOf(edit, name) : {};
  return {
    provider: providerName,
    model,
    ...(name !== kind && { tag: kind }),
    ...Object.fromEntries(outdated.map((one) => [one, undefined])),
    ...(baseUrl && { baseUrl }),
    ...(!isSameProvider && key === provider.ownVariable && key && { apiKey: `\${${key}}` }),
    providerRequestMetadata: merged(route, before.providerRequestMetadata, KEPT_METADATA),
    defaults: merged(facts?.defaults, before.defaults, KEPT_DEFAULTS),
    pricing,
  };
}

export function draftSlot(edit: Edit, choice: Choice): SlotDraft {
  const { providerName, provider, options, wires } = edit;
  const { kind, model, facts } = choice;
  if (kind === 'music' && !wires.find(kind, wireFor(provider, kind) ?? '')) {
    refuse(
      `Music needs a plugin. Add "${MUSIC_PLUGIN}" to plugins under [mediawire], and repeat the command.`,
    );
  }
  const old = slotInTheWay(edit, kind);
  const name = old?.name ?? options.slot ?? kind;
  const [label, was] = [`[covel.${name}]`, `${old?.provider} ${old?.model}`];
  const isSame = was === `${providerName} ${model}`;
  const replaced = old && !isSame ? `, in place of ${was}` : '';
  const price = facts?.price
    ? `It costs ${describePrice(facts)}`
    : 'We know no price for it: add its "pricing"';
  const currency = facts?.price?.currency;
  return {
    ...{ label, isSame, chosen: old && !isStandIn(edit, old) ? was : undefined },
    write: () => setSlotKeys(withoutStarterComment(edit.text, name), name, keysOf(edit, name, choice, old)),
    note: `Wrote ${label}: ${providerName} ${model}${replaced}. ${price}.`,
    warning: currency && `${label} is priced in ${currency}. Convert that if your other slots are not.`,
  };
}
