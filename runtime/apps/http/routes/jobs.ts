/* Running an action, at once or as a job, and following the jobs. */

import type { HttpBindings } from '@hono/node-server';
import type { Context, Hono } from 'hono';
import type { SSEMessage } from 'hono/streaming';
import { hasCode, MediaError, messageOf } from '../../../../sdk/errors.js';
import type { LiveSession } from '../../../core/media/caller.js';
import type { JobUpdate } from '../../../features/jobs/job-feeds.js';
import { toJob } from '../../../features/jobs/stored-job.js';
import { type ContextOptions, progressEvent } from '../../../features/sessions/plugin-context.js';
import type { Job } from '../../../features/sessions/session.js';
import { acceptsEvents, EVENT_STREAM_HEADERS, eventStream, presenceOf } from '../event-stream.js';
import { describeFailure, type Failure, Refusal } from '../failure.js';
import { NO_STORE, type RouteContext } from '../route-context.js';

/** A job's error is formatted and redacted like any other error in a reply. */
type JobBody = Omit<Job, 'error'> & { error?: Failure['body'] };

/** A job's failure is logged when it happens, and not again each time that it is shown. */
export function jobBody({ error, ...job }: Job, { profile }: RouteContext): JobBody {
  return error ? { ...job, error: describeFailure(error, profile).body } : job;
}

function prefersAsync(c: Context): boolean {
  return /(^|,)\s*respond-async\s*($|[,;])/i.test(c.req.header('prefer') ?? '');
}

function resultJson(result: unknown): string {
  try {
    return JSON.stringify({ result: result ?? null });
  } catch (cause) {
    throw new MediaError('PLUGIN_ERROR', `The result is not JSON: ${messageOf(cause)}`, { cause });
  }
}

function jsonEvent(event: string, body: object, id?: string): SSEMessage {
  return { event, data: JSON.stringify(body), id };
}

/** Answers `{ result }` or, for a client that accepts them, server-sent events that end with it. */
async function resultReply(
  c: Context,
  context: RouteContext,
  run: (options: ContextOptions) => Promise<unknown>,
): Promise<Response> {
  const presence = presenceOf(c);
  const { signal } = presence;
  if (!acceptsEvents(c))
    return c.body(resultJson(await run({ signal })), 200, { 'content-type': 'application/json' });

  return eventStream(c, presence, ({ send, offer }) =>
    run({
      signal,
      onProgress: (progress, metadata) => offer(jsonEvent('progress', progressEvent(progress, metadata))),
      onEvent: (name, data) => offer(jsonEvent('emit', { name, data })),
    })
      .then(resultJson)
      .then(
        (data) => send({ event: 'result', data }),
        (error: unknown) => send(jsonEvent('error', context.describeFailure(error).body)),
      ),
  );
}

export function actionRoutes(app: Hono, context: RouteContext): void {
  const { access, rateLimit, readJson } = context;
  const { plugins, sessions, jobs } = context.features;

  app.post('/api/sessions/:id/actions/:plugin/:action', async (c) => {
    const { id, plugin, action } = c.req.param();
    let session = await access.activeSession(c, id);
    const name = `${plugin}/${action}`;
    // Refused here, while there is still a status to give: an event stream has begun with 200.
    if (!plugins.actions.has(name)) throw new Refusal(404, 'NOT_FOUND', `No action is named "${name}".`);
    if (session.plugins && !session.plugins.includes(plugin)) {
      const message = `The plugin "${plugin}" is not enabled in session "${id}". Use a session that lists it.`;
      throw new Refusal(403, 'forbidden', message);
    }
    rateLimit.actions(id);
    const wasThere = (c.env as Partial<HttpBindings> | undefined)?.incoming?.complete;
    const input = await readJson(c);
    // A body can take minutes to arrive, and the token may have been replaced since.
    if (!wasThere) session = await access.activeSession(c, id);
    if (!prefersAsync(c))
      return resultReply(c, context, (options) => sessions.act(session, name, input, options));

    // The header's specification puts the key in quotes, and most clients do not.
    const jobId = c.req.header('idempotency-key')?.replace(/^"(.*)"$/, '$1');
    const job = await jobs.start(sessions.live(session), name, input, { id: jobId });
    const headers = { ...NO_STORE, 'preference-applied': 'respond-async' };
    return c.json({ job: jobBody(job, context) }, 202, headers);
  });
}

/** The id of a job's last event. `EventSource` comes back with it, and a 204 is what makes it stop. */
const END = 'end';

function lastEventSeen(c: Context): number | typeof END {
  const given = c.req.header('last-event-id')?.trim() || '0';
  if (given === END) return END;
  if (/^\d{1,9}$/.test(given)) return Number(given);
  throw new Refusal(400, 'INVALID_REQUEST', 'Last-Event-ID must be the id of an event of this job.');
}

function noSuchJob(): Refusal {
  return new Refusal(404, 'NOT_FOUND', 'This session has no job with that id. It may have expired.');
}

function rethrowAsRefusal(error: unknown): never {
  throw hasCode(error, 'NOT_FOUND') ? noSuchJob() : error;
}

export function jobRoutes(app: Hono, context: RouteContext): void {
  const { jobs, sessions } = context.features;
  const sessionOf = async (c: Context): Promise<LiveSession> =>
    sessions.live(await context.access.activeSession(c, c.req.param('id')));

  function eventOf(update: JobUpdate): SSEMessage {
    if (update.type !== 'end') return { event: update.type, data: update.json, id: String(update.id) };
    const { status, result = null, error } = jobBody(toJob(update.job), context);
    return error ? jsonEvent('error', { ...error, status }, END) : jsonEvent('result', { result }, END);
  }

  async function follow(c: Context, session: LiveSession, jobId: string): Promise<Response> {
    const after = lastEventSeen(c);
    if (after === END) return c.body(null, 204, NO_STORE);
    const presence = presenceOf(c);
    const updates = await jobs.updates(session, jobId, after, presence.signal).catch(rethrowAsRefusal);
    // Hono answers HEAD with this handler, and drops the body without cancelling it.
    if (c.req.method === 'HEAD') return c.body(null, 200, EVENT_STREAM_HEADERS);
    return eventStream(
      c,
      presence,
      async ({ send }) => {
        for await (const update of updates) await send(eventOf(update));
      },
      () => sessionOf(c),
    );
  }

  app.get('/api/sessions/:id/jobs', async (c) => {
    const page = await jobs.list(await sessionOf(c), { before: c.req.query('before') });
    return c.json({ jobs: page.map((job) => jobBody(job, context)) }, 200, NO_STORE);
  });

  app.get('/api/sessions/:id/jobs/:jobId', async (c) => {
    const session = await sessionOf(c);
    if (acceptsEvents(c)) return follow(c, session, c.req.param('jobId'));
    const job = await jobs.get(session, c.req.param('jobId'));
    if (!job) throw noSuchJob();
    return c.json({ job: jobBody(job, context) }, 200, NO_STORE);
  });

  app.delete('/api/sessions/:id/jobs/:jobId', async (c) => {
    const job = await jobs.cancel(await sessionOf(c), c.req.param('jobId')).catch(rethrowAsRefusal);
    return c.json({ job: jobBody(job, context) }, 200, NO_STORE);
  });
}
