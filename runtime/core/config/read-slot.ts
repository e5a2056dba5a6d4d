import type { FailureReason, Metadata } from '../../../sdk/index.js';
import { KINDS, slotDefaultsOf } from '../kinds/index.js';
import type { Unit } from '../kinds/kind.js';
import { accountOf, keyVariableOf, readHeaders, readKey } from './credentials.js';
import { chooseBaseUrl, chooseWire, shutdownNotice } from './providers.js';
import {
  ACCOUNT_LIMIT_FIELDS,
  createReport,
  errorsOf,
  PRICING_FIELDS,
  type Report,
  readClosedTable,
  readFields,
  SLOT_FIELDS,
} from './settings.js';
import type { Slot, SlotSummary } from './slot.js';
import { isChatModel, ROUTING_KEYS, reportStrayKeys, slotKind } from './slot-kind.js';
import { type Env, expandVariables, variablesIn } from './variables.js';

/** Long enough for a queue at a busy provider, or a large picture on a home GPU. */
const DEFAULT_TIMEOUT_MS = 600_000;

/** Failures of the slot itself. A failure that the request caused would happen on the next slot too. */
export const SLOT_FAILURES: readonly FailureReason[] = ['unreachable', 'busy', 'auth', 'credit'];

const RATE_UNITS: Record<string, Unit> = {
  perImage: 'images',
  perKChars: 'characters',
  perSecond: 'seconds',
};

export interface SlotReading {
  summary: SlotSummary;
  report: Report;
  fallback?: string[];
  /** A chat model that can also make media, which serves a kind by default only where nothing else does. */
  isChatModel?: boolean;
  /** Absent where there is an error beside a missing key. The limits are the slot's own, if it sets any. */
  slot?: Omit<Slot, 'concurrency'> & { concurrency?: number };
}

/** Reads one table under `[covel]`. A text model's slot gives nothing, whatever it holds. */
export function readSlot(name: string, written: Metadata, env: Env): SlotReading | undefined {
  const report = createReport(name);
  const { problems } = report;
  const table = expandVariables(written, env, report);
  const kind = slotKind(name, table, report);
  if (kind === 'text') return undefined;
  if (kind === 'unclear') return { summary: { name, key: 'not-needed' }, report };

  const intended = reportStrayKeys(table, kind, report);
  const settings = readFields(table, SLOT_FIELDS, report);
  const wasTried = (key: string): boolean =>
    key in table || key in (settings.providerRequestMetadata ?? {}) || intended.has(key);
  const draft = { kind, settings, report, wasTried };
  for (const key of ['provider', 'model']) {
    if (!(key in table) && !intended.has(key)) report.error(key, `is missing. Add ${key} = "...".`);
  }

  const { provider, model, fallback, imageApi, providerRequestMetadata = {}, ...asWritten } = settings;
  const wireId = chooseWire(draft);
  const baseUrl = chooseBaseUrl(draft, wireId);
  const headers = readHeaders(settings.headers ?? {}, report);
  const target = { provider, baseUrl, wireId, headers, apiKey: settings.apiKey };
  const { apiKey, ...keyState } = readKey(target, variablesIn(written.apiKey)[0], env, report);
  const defaults = readClosedTable('defaults', settings.defaults ?? {}, slotDefaultsOf(kind), report);
  const pricing = settings.pricing && readClosedTable('pricing', settings.pricing, PRICING_FIELDS, report);
  for (const [rate, unit] of Object.entries(RATE_UNITS)) {
    if (!pricing || !(rate in pricing) || KINDS[kind].units.includes(unit)) continue;
    report.warning(`pricing.${rate}`, `has no effect, as the slot's kind is ${kind}. Remove it.`);
  }
  const shutdown = model && shutdownNotice({ model, baseUrl }, new Date());
  if (shutdown) report.warning('model', shutdown);

  const summary = { name, kind, provider, model, wireId, ...keyState };
  const accountLimit =
    settings.accountLimit &&
    readClosedTable('accountLimit', settings.accountLimit, ACCOUNT_LIMIT_FIELDS, report);
  const reading = { summary, report, fallback, isChatModel: isChatModel(table) };
  const keyErrors = errorsOf(problems.filter(({ key = '' }) => /^(apiKey|headers)\b/.test(key)));
  if (!provider || !model || !wireId || errorsOf(problems).length > keyErrors.length) return reading;
  const metadata = Object.entries(providerRequestMetadata);
  const slot = {
    ...asWritten,
    name,
    kind,
    provider,
    model,
    baseUrl,
    apiKey,
    keyVariable: keyVariableOf(provider),
    keyProblem: keyErrors.join('\n') || undefined,
    headers,
    wireId,
    wireMetadata: Object.fromEntries(metadata.filter(([key]) => !ROUTING_KEYS.includes(key))),
    defaults,
    timeoutMs: settings.timeoutMs ?? KINDS[kind].timeoutMs ?? DEFAULT_TIMEOUT_MS,
    account: accountOf({ ...target, apiKey }),
    accountLimit,
    fallbackOn: settings.fallbackOn ?? SLOT_FAILURES,
    voices: new Map(
      Object.entries(settings.voices ?? {}).map(([alias, voice]) => [alias.trim().toLowerCase(), voice]),
    ),
    pronounce: new Map(Object.entries(settings.pronounce ?? {})),
    retryUnknown: settings.retryUnknown ?? false,
    reuse: settings.reuse ?? 'session',
    allowOrigins: settings.allowOrigins ?? [],
    pricing,
  };
  return { ...reading, slot };
}
