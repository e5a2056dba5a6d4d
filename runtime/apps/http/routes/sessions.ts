import { randomUUID } from 'node:crypto';
import type { Context, Hono, MiddlewareHandler } from 'hono';
import { z } from 'zod';
import { createSharedWork } from '../../../core/concurrency/keyed-mutex.js';
import { isOwnersBudget } from '../../../core/ledger/index.js';
import { identifierSchema } from '../../../core/validation/identifiers.js';
import { parseInput } from '../../../core/validation/parse-input.js';
import { isPlainId } from '../../../core/validation/plain-id.js';
import { sessionIdSchema } from '../../../features/sessions/live-session.js';
import type { SessionRegistry } from '../../../features/sessions/registry.js';
import { Refusal, rethrowFromStore } from '../failure.js';
import { NO_STORE, type RouteContext } from '../route-context.js';

/** Counting lists every session, so a script that keeps asking must not cause it each time. */
const RECOUNT_MS = 10_000;

/** Refuses to create or fork a session once there are `maxSessions`. It counts once, and again only at the limit. */
export function limitSessions(app: Hono, sessions: SessionRegistry, maxSessions: number): void {
  let count = maxSessions;
  let countedAt = Number.NEGATIVE_INFINITY;
  const shared = createSharedWork<void>();

  async function recount(): Promise<void> {
    count = (await sessions.list()).length;
    countedAt = performance.now();
  }

  const admit: MiddlewareHandler = async (c, next) => {
    if (c.req.method !== 'POST') return next();
    if (count >= maxSessions && performance.now() - countedAt > RECOUNT_MS) await shared('count', recount);
    if (count >= maxSessions) {
      const message = `This personal server keeps at most ${maxSessions} sessions. Delete some.`;
      throw new Refusal(409, 'CONFLICT', message);
    }
    count++;
    await next();
    if (!c.res.ok) count--;
  };

  app.use('/api/sessions', admit);
  app.use('/api/sessions/:id/fork', admit);
  app.use('/api/sessions/:id', async (c, next) => {
    await next();
    if (c.req.method === 'DELETE' && c.res.ok) countedAt = Number.NEGATIVE_INFINITY;
  });
}

// A session's owner chooses this id, and a host's file store is given it.
const forkSchema = z.strictObject({
  id: sessionIdSchema.refine(isPlainId, 'must not be a path').default(() => randomUUID()),
});

const creationSchema = z.strictObject({
  id: sessionIdSchema
    .refine((id) => id !== '.' && id !== '..', 'must not be "." or "..", which no URL can hold')
    .default(() => randomUUID()),
  plugins: z.array(z.string()).optional(),
  payer: identifierSchema.optional(),
});

function created(c: Context, id: string, ownerToken: string): Response {
  return c.json({ id, ownerToken }, 201, NO_STORE);
}

export function sessionRoutes(app: Hono, { features, access, rateLimit, readJson }: RouteContext): void {
  const { sessions } = features;

  app.post('/api/sessions', async (c) => {
    access.requireOperator(c);
    const { id, ...opening } = parseInput(creationSchema, await readJson(c), 'The body');
    return created(c, id, await sessions.create(id, opening));
  });

  app.post('/api/sessions/:id/fork', async (c) => {
    const parent = await access.activeSession(c, c.req.param('id'));
    rateLimit.actions(parent.id);
    const { id } = parseInput(forkSchema, await readJson(c), 'The body');
    const forking = access.whileOwned(c, parent, () => sessions.fork(parent, id));
    return created(c, id, await forking.catch(rethrowFromStore));
  });

  app.get('/api/sessions/:id/budgets', async (c) => {
    const all = await sessions.session(await access.activeSession(c, c.req.param('id'))).budgets();
    const budgets = access.isOperator(c) ? all : all.filter(isOwnersBudget);
    return c.json({ budgets }, 200, NO_STORE);
  });

  app.delete('/api/sessions/:id', async (c) => {
    const session = await access.ownedSession(c, c.req.param('id'));
    await sessions.delete(session);
    return c.body(null, 204);
  });
}
