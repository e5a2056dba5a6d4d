// Adding a provider in one step, for a front end that has asked all its questions beforehand.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { decodeText } from '../../../sdk/decode-text.js';
import { MediaError } from '../../../sdk/errors.js';
import { findKey, keyVariableOf } from '../../core/config/credentials.js';
import { setOverallBudget } from '../../core/config/edit-document.js';
import { knownProvider } from '../../core/config/providers.js';
import type { Env } from '../../core/config/variables.js';
import { formatAmount } from '../../core/ledger/index.js';
import type { Addition, ProviderSummary } from './addition.js';
import {
  type Choice,
  choicesOf,
  describePrice,
  distinctProviders,
  draftSlot,
  type Edit,
} from './draft-slot.js';
import { findEngines, starterConfig } from './starter.js';

/** What needs no quotes in `.env`, and cannot end its line. */
const PLAIN_KEY = /^[\w.:/+=~-]{1,4096}$/;

/** The providers and models that we know, without those that are shutting down. */
export function listProviders(env: Env): ProviderSummary[] {
  return distinctProviders().flatMap(([name, provider]) => {
    const models = provider.models
      .filter(({ shutdown }) => !shutdown)
      .flatMap((facts) => facts.kinds.map((kind) => ({ id: facts.id, kind, price: describePrice(facts) })));
    return models.length > 0
      ? { name, models, keyVariable: keyVariableOf(name), hasKey: findKey(name, env) !== undefined }
      : [];
  });
}

function saveKey(path: string, variable: string, key: string): void {
  const before = existsSync(path) ? decodeText(readFileSync(path), path) : '';
  const line = new RegExp(`^[^\\S\\n]*(export[^\\S\\n]+)?${variable}[^\\S\\n]*=.*(\\r?\\n|$)`, 'gm');
  const others = before.replace(line, '').replace(/(?<=[^\n])$/, '\n');
  writeFileSync(path, `${others}${variable}=${key}\n`, { mode: 0o600 });
}

/**
 * Writes one slot into the file at `path`, and a key into the `.env` beside it. A new file also gets the offline
 * slots. Gives what it wrote, in sentences that never hold the key.
 */
export function writeProvider(
  path: string,
  addition: Addition,
  host: Pick<Edit, 'config' | 'wires' | 'env'>,
): string[] {
  const { key, budget, replace } = addition;
  if (key !== undefined && !PLAIN_KEY.test(key)) {
    throw new MediaError(
      'INVALID_REQUEST',
      'The key has a space, a quote or another odd character. Copy the key alone.',
    );
  }
  const [providerName, provider] = knownProvider(addition.provider);
  const variable = keyVariableOf(providerName);
  const env = key ? { ...host.env, [variable]: key } : host.env;
  const before = existsSync(path) ? readFileSync(path, 'utf8') : starterConfig(findEngines(env));
  const edit = { ...host, env, providerName, provider, options: addition, text: before };
  const choice = choicesOf(providerName, provider, addition)[0] as Choice;
  const { write, label, chosen, isSame, note, warning } = draftSlot(edit, choice);
  const isKept = chosen !== undefined && !replace;
  if (isKept && !isSame) {
    throw new MediaError('CONFLICT', `${label} has ${chosen}. Choose to replace it, or name another slot.`);
  }

  const withSlot = isKept ? before : write();
  const after = budget === undefined ? withSlot : setOverallBudget(withSlot, budget);
  if (key) saveKey(join(dirname(path), '.env'), variable, key);
  writeFileSync(path, after);
  return [
    ...(isKept ? [`Kept ${label}, which has ${chosen} already.`] : [note, ...(warning ? [warning] : [])]),
    ...(budget === undefined ? [] : [`Wrote a budget of ${formatAmount(budget)}, for all slots together.`]),
    ...(key ? [`Saved the key in .env, as ${variable}. Keep that file out of Git.`] : []),
  ];
}
