import { MediaError } from '../../../sdk/errors.js';
import type { MediaKind } from '../../../sdk/index.js';
import type { Provider } from '../../../wires/model.js';
import { findModel, PROVIDERS } from '../../../wires/models.js';
import { openai } from '../../../wires/openai/models.js';
import { routingKey } from '../kinds/index.js';
import { nearest, suggest } from './near-miss.js';
import { type Report, ROUTING_FIELDS, readFields, type SlotSettings } from './settings.js';
import type { Slot } from './slot.js';

/** Many servers imitate these. */
export const OPENAI_WIRES = openai.wires;

export const BUILT_IN_WIRES: ReadonlySet<string> = new Set([
  ...[...PROVIDERS.values()].flatMap(({ wires }) => Object.values(wires)),
  'openai-realtime-speech',
  'openai-chat',
]);

/** What the OpenAI wires append. Providers' consoles show addresses that end in it. */
const OPENAI_ENDPOINT = /\/(images\/(generations|edits)|audio\/(speech|transcriptions))(?=$|\?)/;

/** A provider by the name that someone typed, and that name as a slot writes it. */
export function knownProvider(typed: string): [name: string, provider: Provider] {
  const name = typed.trim().toLowerCase();
  const provider = PROVIDERS.get(name);
  if (provider) return [name, provider];
  const names = [...PROVIDERS.keys()];
  const remedy = suggest(name, names, `Those are: ${names.join(', ')}.`);
  throw new MediaError('INVALID_REQUEST', `"${typed}" is not a well-known provider. ${remedy}`);
}

/** A slot that is being read. */
interface Draft {
  kind: MediaKind;
  settings: SlotSettings;
  report: Report;
  /** Whether the key was written at all, even wrongly. If so, it is not also reported as missing. */
  wasTried(key: string): boolean;
}

export function chooseWire(draft: Draft): string | undefined {
  const { kind, settings, report, wasTried } = draft;
  const key = routingKey(kind);
  const prefix = 'providerRequestMetadata.';
  const routes = readFields(settings.providerRequestMetadata ?? {}, ROUTING_FIELDS, report, prefix);
  for (const other of Object.keys(routes).filter((other) => other !== key)) {
    report.warning(
      prefix + other,
      `has no effect, as the slot's kind is ${kind}. Use "${key}", or change "tag".`,
    );
  }

  const id = routes[key] ?? (kind === 'image' ? settings.imageApi : undefined);
  if (settings.imageApi && settings.imageApi !== id) {
    report.warning('imageApi', `has no effect, as "${key}" chooses this slot's wire. Remove it.`);
  }
  if (id) return BUILT_IN_WIRES.has(id.toLowerCase()) ? id.toLowerCase() : id;
  return wasTried(key) || report.hasError('providerRequestMetadata') ? undefined : defaultWire(draft);
}

/** At a well-known provider's own address, its own wire. Elsewhere OpenAI's, for the kinds that it has. */
function defaultWire({ kind, settings, report, wasTried }: Draft): string | undefined {
  const { provider = '', model = '', baseUrl } = settings;
  const known = PROVIDERS.get(provider);
  const isOwn = known && (baseUrl ? isOwnAddress(baseUrl, known.baseUrl) : !wasTried('baseUrl'));
  const facts = findModel(provider, model);
  const ownWire = (facts?.kinds.includes(kind) && facts.wire) || known?.wires[kind];
  const id = isOwn ? (ownWire ?? OPENAI_WIRES[kind]) : (OPENAI_WIRES[kind] ?? ownWire);

  const key = routingKey(kind);
  const path = `providerRequestMetadata.${key}`;
  const advice = `Add providerRequestMetadata = { ${key} = "<plugin>/<wire>" }.`;
  if (!id) report.error(path, `is missing, and ${kind} has no default wire. ${advice}`);
  else if (isOwn && !ownWire) {
    report.warning(path, `is not set, so "${id}" is used, which is not the format of ${provider}. ${advice}`);
  }
  return id;
}

/** A region's host counts too, such as `dashscope-intl` or `api.us`. The provider's imitation of OpenAI does not. */
function isOwnAddress(address: string, providersAddress: string): boolean {
  const [url, own] = [new URL(address), new URL(providersAddress)];
  if (/\/(openai|compatible-mode)(\/|$)/.test(url.pathname)) return false;
  if (own.port) return url.origin === own.origin;
  const [service = '', ...domain] = own.hostname.split('.');
  const isRegional = url.hostname.startsWith(service) || url.hostname.includes('.maas.');
  return isRegional && url.hostname.endsWith(`.${domain.join('.')}`);
}

export function chooseBaseUrl({ settings, report, wasTried }: Draft, wireId = ''): string | undefined {
  const { provider, baseUrl } = settings;
  if (baseUrl?.includes('?') && BUILT_IN_WIRES.has(wireId) && !wireId.startsWith('openai-')) {
    report.error('baseUrl', `has a query string, but "${wireId}" appends a path to it. Remove the query.`);
  }
  const [endpoint] = (wireId.startsWith('openai-') && baseUrl?.match(OPENAI_ENDPOINT)) || [];
  if (endpoint)
    report.error('baseUrl', `ends in ${endpoint}, but "${wireId}" appends its own path. Remove that part.`);
  if (wasTried('baseUrl') || !provider) return baseUrl;
  const known = PROVIDERS.get(provider);
  if (!known && BUILT_IN_WIRES.has(wireId)) {
    const meant = nearest(provider, [...PROVIDERS.keys()]);
    const remedy = meant ? `write provider = "${meant}"` : "name a plugin's wire in providerRequestMetadata";
    const cause = `is missing: "${wireId}" needs an address, and "${provider}" is not a well-known provider.`;
    report.error('baseUrl', `${cause} Add baseUrl = "https://...", or ${remedy}.`);
  }
  return known?.baseUrl;
}

/** Only a slot on the provider's own host is warned: other servers borrow model names and keep their own dates. */
export function shutdownNotice(
  { model, baseUrl }: Pick<Slot, 'model' | 'baseUrl'>,
  now: Date,
): string | undefined {
  const origin = baseUrl && new URL(baseUrl).origin;
  const [provider = ''] = [...PROVIDERS].find(([, known]) => new URL(known.baseUrl).origin === origin) ?? [];
  const shutdown = findModel(provider, model)?.shutdown;
  if (!shutdown) return undefined;
  const { date, source, successor = `another model: see "mediawire models ${provider}"` } = shutdown;
  const tense = date <= now.toISOString() ? 'was' : 'is';
  const certainty = source.isSecondHand ? 'reportedly due' : 'due';
  return `is "${model}", which ${tense} ${certainty} to shut down on ${date}. Move to ${successor}.`;
}
