import type { Context } from 'hono';
import { basePath } from 'hono/route';
import { type Features, featuresOf } from '../../runtime-features.js';
import type { Runtime } from '../../runtime-types.js';
import {
  type Access,
  createAccess,
  createMediaTokens,
  createRateLimit,
  type Grant,
  type MediaTokens,
} from './access.js';
import { describeFailure, type Failure } from './failure.js';
import { readJson } from './request-body.js';
import {
  type HttpAppOptions,
  type HttpSettings,
  type Profile,
  type RateLimits,
  settingsOf,
} from './settings.js';

export const NO_STORE = { 'cache-control': 'no-store' };

/** What every route works with, the studio's too. A route reports a failure by throwing it. */
export interface RouteContext {
  runtime: Runtime;
  features: Features;
  settings: HttpSettings;
  profile: Profile;
  access: Access;
  tokens: MediaTokens;
  /** A signed address on this server, below whatever prefix the app is mounted at. */
  mediaUrl(c: Context, id: string, grant: Grant): string;
  /** Each counts one request for a session, or throws a 429. */
  rateLimit: Record<keyof RateLimits, (sessionId: string) => void>;
  readJson(c: Context, maxBytes?: number): Promise<unknown>;
  describeFailure(error: unknown): Failure;
}

export function createRouteContext(options: HttpAppOptions): RouteContext {
  const settings = settingsOf(options);
  const { profile, publicPath, rateLimits } = settings;
  const features = featuresOf(options.runtime);
  const tokens = createMediaTokens(settings.tokenSecret);

  return {
    ...{ runtime: options.runtime, features, settings, profile, tokens, readJson },
    access: createAccess(settings, features.sessions),
    mediaUrl: (c, id, grant) =>
      `${publicPath}${basePath(c).replace(/\/$/, '')}/api/media/${id}?token=${tokens.sign(id, grant)}`,
    rateLimit: {
      uploads: createRateLimit('uploads and messages', rateLimits.uploads),
      actions: createRateLimit('actions and forks', rateLimits.actions),
    },
    describeFailure: (error) => describeFailure(error, profile, features.logger),
  };
}
