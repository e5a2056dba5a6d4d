import { MediaError } from '../../../sdk/errors.js';
import type { Metadata } from '../../../sdk/index.js';
import { isPlainObject } from '../../../sdk/provider-api.js';
import { fold } from './near-miss.js';
import type { Report } from './settings.js';

export type Env = Record<string, string | undefined>;

const MAX_DEPTH = 32;
const VARIABLE = /\$\{ *(?:env: *)?(\w+) *\}/gi;
/** `$NAME`, `%NAME%`, `{NAME}`, `${NAME:-default}`, or a `SOME_NAME` that is the whole text. */
const OTHER_SYNTAX = /(?<=[$%{])[A-Z][A-Z\d_]{2,}\b|^[A-Z][A-Z\d]*_[A-Z\d_]+$/g;

/** The value without stray spaces. A blank variable counts as unset. */
export function readVariable(env: Env, name: string): string | undefined {
  const value = env[name];
  return (typeof value === 'string' && value.trim()) || undefined;
}

/** A variable with a value, whose name differs from `name` only in letter case or separators. */
export function lookalikeOf(env: Env, name: string): string | undefined {
  return Object.keys(env).find(
    (other) => other !== name && fold(other) === fold(name) && readVariable(env, other),
  );
}

/** Warns of a variable that is named as other tools would name it, and so is not replaced. */
export function reportUnreplaced(text: string, key: string, env: Env, report: Report): void {
  const name = text.match(OTHER_SYNTAX)?.find((candidate) => readVariable(env, candidate));
  if (!name) return;
  report.warning(key, `holds the name ${name}, not its value. For the value, write \${${name}} in the slot.`);
}

/** Says why `readVariable` gave nothing, and what to do. */
export function describeUnset(env: Env, name: string): string {
  if (typeof env[name] === 'string') return `${name}, which is empty or only spaces. Give it a value`;
  const lookalike = lookalikeOf(env, name);
  return lookalike
    ? `${name}, which is not set, though ${lookalike} is. Use the same spelling and letter case in both places`
    : `${name}, which is not set. Set it in the environment or in .env`;
}

export function variablesIn(value: unknown): string[] {
  return typeof value === 'string' ? Array.from(value.matchAll(VARIABLE), ([, name = '']) => name) : [];
}

/** Copies a table as plain JSON, with `${NAME}` and `${env:NAME}` replaced inside its strings. */
export function expandVariables(table: Metadata, env: Env, report: Report): Metadata {
  function expandText(text: string, key: string): string {
    const unset = [...new Set(variablesIn(text))].filter((name) => !readVariable(env, name));
    const needs = unset.map((name) => `needs ${describeUnset(env, name)}.`);
    if (needs.length > 0) report.error(key, needs.join(' It also '));
    const expanded = text.replace(VARIABLE, (written, name: string) => readVariable(env, name) ?? written);
    reportUnreplaced(expanded, key, env, report);
    return expanded;
  }

  function expand(value: unknown, path: string[]): unknown {
    if (path.length > MAX_DEPTH) {
      return report.error(`${path[0]}`, `is nested more than ${MAX_DEPTH} levels deep. Flatten it.`);
    }
    if (typeof value === 'string') return expandText(value, path.join('.'));
    if (value instanceof Date) return value.toISOString();
    // Messages count from 1, as a reader of the file does.
    if (Array.isArray(value)) return value.map((item, index) => expand(item, [...path, `${index + 1}`]));
    if (isPlainObject(value)) {
      return Object.fromEntries(
        Object.entries(value).map(([key, item]) => [key, expand(item, [...path, key])]),
      );
    }
    if (typeof value === 'number' && !Number.isFinite(value)) {
      report.error(path.join('.'), 'is not a finite number. Write an ordinary one.');
    }
    return value;
  }

  return expand(table, []) as Metadata;
}

/** Whom a deployment serves: one person, visitors to a showcase, or paying users. */
export type Tier = 'self' | 'demo' | 'commercial';

export const TIERS: readonly Tier[] = ['self', 'demo', 'commercial'];

/** The tier that `DEPLOYMENT_TIER` names. An unknown one is an error, because `self` asks nobody for a token. */
export function readTier(env: Env): Tier {
  const written = readVariable(env, 'DEPLOYMENT_TIER') ?? 'self';
  const tier = TIERS.find((known) => known === written.toLowerCase());
  if (tier) return tier;
  const message = `DEPLOYMENT_TIER is "${written}". Set it to one of ${TIERS.join(', ')}.`;
  throw new MediaError('CONFIG_ERROR', message);
}
