import type { MediaKind, Metadata } from '../../../sdk/index.js';
import { isPlainObject } from '../../../sdk/provider-api.js';
import { KIND_NAMES, KINDS, routingKey, slotDefaultsOf } from '../kinds/index.js';
import { fold, nearest } from './near-miss.js';
import { PRICING_FIELDS, type Report, SLOT_FIELDS } from './settings.js';

export const ROUTING_KEYS: readonly string[] = KIND_NAMES.map(routingKey);

const TEXT_TAGS = ['text', 'embedding'];
const OTHER_KIND_NAMES = new Map<string, MediaKind>([
  ['audio', 'speech'],
  ['tts', 'speech'],
  ['sfx', 'sound'],
  ['stt', 'transcription'],
  ['transcribe', 'transcription'],
]);

export function kindNamed(word: string): MediaKind | undefined {
  return KIND_NAMES.find((kind) => kind === fold(word));
}

/** The kind that people mean by a name such as `images` or `tts`. */
export function kindMeantBy(word: string): MediaKind | undefined {
  return kindNamed(word.replace(/s$/i, '')) ?? OTHER_KIND_NAMES.get(fold(word));
}

function wordOf(value: unknown): string {
  return typeof value === 'string' ? fold(value) : '';
}

// Also accepts misspelt keys. Otherwise the slot would pass for a text slot, and the typo would go unreported.
function valueNear(table: Metadata, key: string): unknown {
  return table[key] ?? Object.entries(table).find(([written]) => nearest(written, [key]))?.[1];
}

function routedKinds(table: Metadata): MediaKind[] {
  const keys = [table, ...Object.values(table).filter(isPlainObject)].flatMap((inner) => Object.keys(inner));
  const meant = new Set(
    keys.map((key) => (fold(key) === 'imageapi' ? 'imageWire' : nearest(key, ROUTING_KEYS, 1))),
  );
  return KIND_NAMES.filter((kind) => meant.has(routingKey(kind)));
}

function outputsOf(table: Metadata): string[] {
  return [valueNear(table, 'output')].flat().map(wordOf);
}

/** Whether the slot writes text, and nothing but its `output` says that it makes media too. */
export function isChatModel(table: Metadata): boolean {
  return (
    outputsOf(table).includes('text') &&
    valueNear(table, 'tag') === undefined &&
    routedKinds(table).length === 0
  );
}

function kindOfOutput(table: Metadata, routed: MediaKind[]): MediaKind | undefined {
  const outputs = outputsOf(table);
  const named = KIND_NAMES.find((kind) => outputs.includes(kind));
  if (named || !outputs.includes('audio')) return named;
  const [only, other] = routed;
  return only && !other && KINDS[only].family === 'audio' ? only : 'speech';
}

/** What a table under `[covel]` is for. `unclear` is a media slot whose kind cannot be told, and is reported. */
export function slotKind(name: string, table: Metadata, report: Report): MediaKind | 'text' | 'unclear' {
  const routed = routedKinds(table);
  const named = kindNamed(name);
  const implied =
    kindOfOutput(table, routed) ??
    (routed.length === 0 ? named : routed.find((kind) => routed.length === 1 || kind === named));
  const tag = valueNear(table, 'tag');

  if (tag === undefined) {
    if (implied || routed.length === 0) return implied ?? 'text';
    report.error(
      'tag',
      `is needed, as the slot names wires for ${routed.join(' and ')}. Set it to one of them.`,
    );
    return 'unclear';
  }

  const written = wordOf(tag);
  const tagged = kindNamed(written);
  if (tagged) return tagged;
  const meant = nearest(written, KIND_NAMES) ?? kindMeantBy(written) ?? implied;
  if (!meant || TEXT_TAGS.includes(written)) return 'text';
  report.error('tag', `must be one of ${KIND_NAMES.join(', ')}. Did you mean "${meant}"?`);
  return meant;
}

const METADATA = 'providerRequestMetadata';
const SLOT_KEYS = [...Object.keys(SLOT_FIELDS), 'tag', 'output'];
const TEXT_MODEL_KEYS = [
  'input',
  'features',
  'contextWindow',
  'maxOutputTokens',
  'reasoningEffort',
  'embeddingFormat',
];

/** What other tools call our keys. Passing over one of these would send the request to the default host. */
const OTHER_KEY_NAMES = new Map([
  ...['url', 'host', 'endpoint', 'apibase', 'apiurl', 'apibaseurl'].map((name) => [name, 'baseUrl'] as const),
  ...['key', 'token', 'apitoken', 'apikeyenv'].map((name) => [name, 'apiKey'] as const),
]);

/** Reports keys that mean nothing where they stand. Returns the keys that misspelt ones were meant to be. */
export function reportStrayKeys(table: Metadata, kind: MediaKind, report: Report): Set<string> {
  const intended = new Set<string>();
  const wireKeyLike = (key: string): string | undefined =>
    fold(key) === 'wire' ? routingKey(kind) : nearest(key, ROUTING_KEYS, 1);

  function refuse(key: string, meant: string, text: string): void {
    intended.add(meant);
    report.error(key, text);
  }

  for (const key of Object.keys(table)) {
    if (SLOT_KEYS.includes(key) || TEXT_MODEL_KEYS.includes(key)) continue;
    const wireKey = wireKeyLike(key);
    const meant = OTHER_KEY_NAMES.get(fold(key)) ?? nearest(key, SLOT_KEYS);
    if (wireKey) refuse(key, wireKey, `is misplaced. Write ${METADATA} = { ${wireKey} = "..." }.`);
    else if (meant) refuse(key, meant, `is not known. Did you mean "${meant}"?`);
    else report.warning(key, `has no effect on a media slot. ${adviceFor(key, kind)}`);
  }

  for (const key of Object.keys(isPlainObject(table[METADATA]) ? table[METADATA] : {})) {
    if (ROUTING_KEYS.includes(key)) continue;
    const wireKey = key === 'imageApi' ? 'imageWire' : wireKeyLike(key);
    // In TOML, a line that is added below a sub-table's header belongs to that sub-table.
    const slotKey = nearest(key, ['baseUrl', 'apiKey'], 0);
    const path = `${METADATA}.${key}`;
    if (wireKey) refuse(path, wireKey, `is not known. Did you mean "${wireKey}"?`);
    else if (slotKey)
      refuse(path, slotKey, `is misplaced. Put "${slotKey}" directly under the slot's header.`);
  }
  return intended;
}

function adviceFor(key: string, kind: MediaKind): string {
  if (key === 'providerOptions') return `Put fields for the provider in "${METADATA}".`;
  if (nearest(key, ['budgets', 'budget'])) return 'Write [[mediawire.budgets]], with slots = [...].';
  if (key === 'plugins') return 'Put it under [mediawire].';
  if (nearest(key, Object.keys(slotDefaultsOf(kind)), 0)) return 'Put it in "defaults".';
  if (nearest(key, Object.keys(PRICING_FIELDS), 0)) return 'Put it in "pricing".';
  return 'Remove it.';
}
