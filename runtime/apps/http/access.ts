import { createHmac, timingSafeEqual } from 'node:crypto';
import type { HttpBindings } from '@hono/node-server';
import type { Context, MiddlewareHandler } from 'hono';
import { type SessionRecord, sha256 } from '../../core/store/index.js';
import { isSameSession, matchesHash, sessionIdIn } from '../../features/sessions/live-session.js';
import type { SessionRegistry } from '../../features/sessions/registry.js';
import { Refusal } from './failure.js';
import type { HttpSettings } from './settings.js';

/** Who may do what. Each method but the first throws the refusal. */
export interface Access {
  isOperator(c: Context): boolean;
  requireOperator(c: Context): void;
  /** The session, in any state, for its owner or the operator. */
  ownedSession(c: Context, id: string | undefined): Promise<SessionRecord>;
  activeSession(c: Context, id: string | undefined): Promise<SessionRecord>;
  /** For routes that name no session: the one whose owner's token is shown. A personal server has one for any other key. */
  sessionOfKey(c: Context): Promise<SessionRecord>;
  /** Runs `work` under the session's lock, if it is still the one that was authorised and still the caller's. */
  whileOwned<T>(c: Context, session: SessionRecord, work: () => Promise<T>): Promise<T>;
}

function unauthorized(whose: string): Refusal {
  const message = `This needs ${whose} token. Send it as "Authorization: Bearer <token>".`;
  return new Refusal(401, 'unauthorized', message, { 'www-authenticate': 'Bearer' });
}

const PERSONAL_SESSION = 'openai';

function tokenOf(c: Context): string | undefined {
  return /^bearer +(\S.*)$/i.exec(c.req.header('authorization') ?? '')?.[1];
}

function shows(c: Context, hash: string | null): boolean {
  const token = tokenOf(c);
  return token !== undefined && matchesHash(token, hash);
}

function sessionEnded(id: string): Refusal {
  return new Refusal(409, 'CONFLICT', `Session "${id}" was deleted or rebuilt, or is being deleted.`);
}

export function createAccess({ profile, operatorToken }: HttpSettings, sessions: SessionRegistry): Access {
  const operatorHash = operatorToken ? sha256(operatorToken) : null;
  const isOperator = (c: Context): boolean => profile.access === 'local' || shows(c, operatorHash);

  function requireOwner(c: Context, session: SessionRecord | null): void {
    if (isOperator(c) || shows(c, session?.ownerTokenHash ?? null)) return;
    throw unauthorized("the session owner's or the operator's");
  }

  async function ownedSession(c: Context, id: string | undefined): Promise<SessionRecord> {
    const session = await sessions.find(id);
    // Before the 404, so that only the operator learns which ids exist.
    requireOwner(c, session);
    if (!session) throw new Refusal(404, 'NOT_FOUND', `No session has the id "${id}". Create it first.`);
    return session;
  }

  return {
    isOperator,
    requireOperator(c) {
      if (!isOperator(c)) throw unauthorized("the operator's");
    },
    ownedSession,
    async activeSession(c, id) {
      const session = await ownedSession(c, id);
      if (session.state !== 'active') throw sessionEnded(session.id);
      return session;
    },
    async sessionOfKey(c) {
      const id = sessionIdIn(tokenOf(c) ?? '');
      if (id === undefined && profile.access === 'local') return sessions.open(PERSONAL_SESSION);
      const session = id === undefined ? null : await sessions.find(id);
      if (session?.state !== 'active' || !shows(c, session.ownerTokenHash))
        throw unauthorized("a session owner's");
      return session;
    },
    whileOwned: (c, session, work) =>
      sessions.withLock(session.id, async () => {
        const stored = await sessions.find(session.id);
        if (stored) requireOwner(c, stored);
        if (!isSameSession(stored, session)) throw sessionEnded(session.id);
        return work();
      }),
  };
}

const LOOPBACK_NAME = /^(localhost|.+\.localhost|127(\.\d+){3}|\[::1\])$/;
const LOOPBACK_PEER = /^(::1$|(::ffff:)?127\.)/;

export function isLoopbackName(hostname: string): boolean {
  return LOOPBACK_NAME.test(hostname);
}

function parsed(address: string): URL | undefined {
  return URL.canParse(address) ? new URL(address) : undefined;
}

function refuse(problem: string): never {
  const remedy = "If you trust it, add the host's name to MEDIAWIRE_ALLOWED_HOSTS (the option allowedHosts)";
  throw new Refusal(403, 'forbidden', `This personal server does not answer ${problem}. ${remedy}.`);
}

/** Whom a proxy on this machine says that it speaks for. Tunnels and web servers add one of these headers. */
function forwardedPeers({ req }: Context): string[] {
  const listed = ['x-forwarded-for', 'x-real-ip'].flatMap((name) => req.header(name)?.split(',') ?? []);
  const standard = [...(req.header('forwarded') ?? '').matchAll(/for="?\[?([^\]",;]+)/gi)];
  return [...listed, ...standard.map(([, address = '']) => address)].map((address) => address.trim());
}

/**
 * Stands in for credentials on a personal server. Origin stops another page from posting here, and Host
 * stops a page that has pointed its own name at this machine.
 */
export function localOnly(allowedHosts: readonly string[]): MiddlewareHandler {
  const allowed = new Set(allowedHosts);
  return (c, next) => {
    const host = c.req.header('host');
    const target = parsed(host ? `http://${host}` : c.req.url);
    if (!target || !(isLoopbackName(target.hostname) || allowed.has(target.hostname))) {
      refuse(`to the name "${target?.hostname ?? host}"`);
    }

    // A program on another machine can send any Host.
    const peer = (c.env as Partial<HttpBindings> | undefined)?.incoming?.socket.remoteAddress;
    const peers = [peer ?? [], forwardedPeers(c)].flat();
    if (allowed.size === 0 && !peers.every((address) => LOOPBACK_PEER.test(address)))
      refuse('other machines');

    const origin = c.req.header('origin');
    if (origin !== undefined) {
      const page = parsed(origin);
      if (!page || !(page.host === target.host || allowed.has(page.hostname))) refuse(`pages from ${origin}`);
    }
    return next();
  };
}

const WINDOW_MS = 60_000;

/** Bounds the memory. Keys are sessions that passed their credential check, so a stranger cannot fill it. */
const MAX_KEYS = 100_000;

/** Gives a function that counts one request for a key, and throws a 429 once the minute's are used up. */
export function createRateLimit(what: string, perMinute: number): (key: string) => void {
  const counts = new Map<string, number>();
  let endsAt = 0;

  function refuse(problem: string): never {
    const seconds = Math.ceil((endsAt - performance.now()) / 1000);
    const message = `${problem}. Try again in ${seconds} s.`;
    throw new Refusal(429, 'RATE_LIMITED', message, { 'retry-after': String(seconds) });
  }

  return (key) => {
    if (performance.now() >= endsAt) {
      counts.clear();
      endsAt = performance.now() + WINDOW_MS;
    }
    const count = counts.get(key) ?? 0;
    if (count >= perMinute) refuse(`A session may make ${perMinute} ${what} a minute`);
    if (count === 0 && counts.size >= MAX_KEYS) refuse(`${MAX_KEYS} sessions have made ${what} this minute`);
    counts.set(key, count + 1);
  };
}

/** The library's URLs belong to no session, and no session's id has a colon. */
export const LIBRARY_SCOPE = 'media-library:';

const SESSION_LIFETIME_MS = 5 * 60 * 1000;
const LIBRARY_LIFETIME_MS = 60 * 60 * 1000;

/** On whose behalf a file is read: one incarnation of a session, or the library. */
export interface Grant {
  scope: string;
  incarnation?: number;
}

export interface MediaTokens {
  sign(id: string, grant: Grant): string;
  /** Null unless this secret signed the token, for this file, and it has not expired. */
  verify(id: string, token: string): Grant | null;
}

export function createMediaTokens(secret: string): MediaTokens {
  function signed(id: string, claims: string): string {
    const signature = createHmac('sha256', secret).update(JSON.stringify([id, claims]));
    return `${claims}.${signature.digest('base64url')}`;
  }

  return {
    sign(id, { scope, incarnation }) {
      const expiresAt = Date.now() + (scope === LIBRARY_SCOPE ? LIBRARY_LIFETIME_MS : SESSION_LIFETIME_MS);
      return signed(id, Buffer.from(JSON.stringify({ scope, incarnation, expiresAt })).toString('base64url'));
    },
    verify(id, token) {
      const [claims = ''] = token.split('.', 1);
      const [given, expected] = [Buffer.from(token), Buffer.from(signed(id, claims))];
      if (given.length !== expected.length || !timingSafeEqual(given, expected)) return null;
      const { expiresAt, ...grant } = JSON.parse(Buffer.from(claims, 'base64url').toString());
      return Date.now() < expiresAt ? grant : null;
    },
  };
}
