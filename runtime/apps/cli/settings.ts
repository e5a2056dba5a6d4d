import { resolve } from 'node:path';
import { MediaError, messageOf } from '../../../sdk/errors.js';
import { nearest } from '../../core/config/near-miss.js';
import { defaultDatabase, findProject } from '../../core/config/project.js';
import { type Env, readTier, readVariable } from '../../core/config/variables.js';
import type { S3Options } from '../../core/store/index.js';
import type { Tier } from '../../runtime-types.js';
import { loadEnvFile } from './env-file.js';
import { configPath, type Invocation } from './invocation.js';

export type StoreSettings = { path: string } | { url: string; schema?: string; s3?: S3Options };

/** What the environment and `.env` say, beside the providers' keys. */
export interface CliSettings {
  tier: Tier;
  store: StoreSettings;
  problems: string[];
}

const DATABASE_URL = 'MEDIAWIRE_DATABASE_URL';
const DATABASE_SCHEMA = 'MEDIAWIRE_DATABASE_SCHEMA';
const S3_REQUIRED = {
  endpoint: 'MEDIAWIRE_S3_ENDPOINT',
  bucket: 'MEDIAWIRE_S3_BUCKET',
  accessKeyId: 'MEDIAWIRE_S3_ACCESS_KEY_ID',
  secretAccessKey: 'MEDIAWIRE_S3_SECRET_ACCESS_KEY',
};
const S3_VARIABLES = {
  ...S3_REQUIRED,
  region: 'MEDIAWIRE_S3_REGION',
  prefix: 'MEDIAWIRE_S3_PREFIX',
  sessionToken: 'MEDIAWIRE_S3_SESSION_TOKEN',
};

/** A misspelt name would mean another store, where everything is paid for again, or another tier. */
function misspeltNames(env: Env): string[] {
  const unset = ['DEPLOYMENT_TIER', DATABASE_URL, DATABASE_SCHEMA, ...Object.values(S3_VARIABLES)].filter(
    (name) => env[name] === undefined,
  );
  return Object.keys(env).flatMap((name) => {
    const meant = nearest(name, unset, 1);
    return meant ? `The variable ${name} is not known. Did you mean ${meant}?` : [];
  });
}

function inspectTier(env: Env, problems: string[]): Tier {
  try {
    return readTier(env);
  } catch (error) {
    problems.push(messageOf(error));
    return 'self';
  }
}

function readS3(env: Env, problems: string[]): S3Options | undefined {
  const fields = Object.entries(S3_VARIABLES).map(([field, name]) => [field, readVariable(env, name)]);
  if (fields.every(([, value]) => value === undefined)) return undefined;
  const missing = [DATABASE_URL, ...Object.values(S3_REQUIRED)].filter((name) => !readVariable(env, name));
  if (missing.length > 0) {
    problems.push(`S3 storage also needs ${missing.join(', ')}. Set them all, or no MEDIAWIRE_S3_ variable.`);
  }
  return Object.fromEntries(fields);
}

function defaultStore(config: string | undefined, problems: string[]): StoreSettings {
  try {
    return { path: defaultDatabase(findProject(config), 'media.db', '--database') };
  } catch (error) {
    problems.push(messageOf(error));
    return { path: resolve('.mediawire/media.db') };
  }
}

function readStore({ env, options }: Invocation, problems: string[]): StoreSettings {
  if (options.database?.includes('://')) {
    problems.push(`--database takes a SQLite file. For PostgreSQL, set ${DATABASE_URL}.`);
    return defaultStore(options.config, problems);
  }
  if (options.database) return { path: resolve(options.database) };
  const url = readVariable(env, DATABASE_URL);
  const s3 = readS3(env, problems);
  if (url && !/^(postgres(ql)?:\/\/|socket:)/i.test(url)) {
    const remedy = 'Write postgres://user:password@host/database, or name a SQLite file with --database';
    problems.push(`${DATABASE_URL} is not a PostgreSQL address. ${remedy}.`);
  }
  const schema = readVariable(env, DATABASE_SCHEMA);
  if (schema && !url) problems.push(`${DATABASE_SCHEMA} is for PostgreSQL. Set ${DATABASE_URL} too.`);
  return url ? { url, schema, s3 } : defaultStore(options.config, problems);
}

/** Reads `.env` into the environment, and lists what is wrong instead of throwing. */
export function inspectSettings(invocation: Invocation): CliSettings {
  const { env } = invocation;
  const problems = loadEnvFile(configPath(invocation), env).concat(misspeltNames(env));
  return { tier: inspectTier(env, problems), store: readStore(invocation, problems), problems };
}

export function readSettings(invocation: Invocation): CliSettings {
  const settings = inspectSettings(invocation);
  if (settings.problems.length > 0) throw new MediaError('CONFIG_ERROR', settings.problems.join('\n'));
  return settings;
}
