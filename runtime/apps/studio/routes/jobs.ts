// The page follows and cancels its jobs through the public routes. These add what a person's own jobs need.

import type { Context, Hono } from 'hono';
import { z } from 'zod';
import { hasCode } from '../../../../sdk/errors.js';
import { createKeyedQueue } from '../../../core/concurrency/keyed-queue.js';
import { HOST_PLUGIN_ID } from '../../../core/plugins/plugin-set.js';
import type { SessionRecord } from '../../../core/store/index.js';
import { identifierSchema } from '../../../core/validation/identifiers.js';
import { parseInput } from '../../../core/validation/parse-input.js';
import { findAction, pluginOf } from '../../../features/sessions/run-action.js';
import type { Job, JobTerms } from '../../../features/sessions/session.js';
import type { RouteContext } from '../../http/route-context.js';
import { jobBody } from '../../http/routes/jobs.js';
import { actionProblems, refuseFields } from './field-problems.js';
import { type StudioJob, TAKE_ACTION } from './page-data.js';

/** A result can be a megabyte, and the page draws them all. */
const RUNS_SHOWN = 20;

const startSchema = z.strictObject({ action: z.string(), input: z.unknown().optional() });

/** Gives the input and the terms of a take's job, or refuses it. */
export type AdmitTake = (
  session: SessionRecord,
  asked: unknown,
) => Promise<{ input: unknown; terms: JobTerms }>;

/** The page gives each request a key, so that resending it after a lost reply does nothing twice. */
export function idempotencyKey(c: Context): string {
  return parseInput(identifierSchema, c.req.header('idempotency-key'), 'The header Idempotency-Key');
}

async function findJob(
  context: RouteContext,
  session: SessionRecord,
  id: string,
): Promise<StudioJob | undefined> {
  const { jobs, sessions } = context.features;
  const job = await jobs.withInput(sessions.live(session), id);
  return job ? { ...jobBody(job, context), input: job.input } : undefined;
}

/** The session's newest jobs that pass a test, newest first. */
export async function listJobs(
  context: RouteContext,
  record: SessionRecord,
  isWanted: (job: Job) => boolean,
  limit = Infinity,
): Promise<StudioJob[]> {
  const session = context.features.sessions.session(record);
  const found: StudioJob[] = [];
  let page = await session.jobs();
  while (page.length > 0) {
    for (const { id } of page.filter(isWanted)) {
      const job = await findJob(context, record, id);
      if (job && found.push(job) === limit) return found;
    }
    page = await session.jobs({ before: page.at(-1)?.id });
  }
  return found;
}

export function jobRoutes(app: Hono, context: RouteContext, admitTake: AdmitTake): void {
  const { features, access, rateLimit, readJson } = context;
  const { jobs, sessions, plugins, lifecycle } = features;
  // One start at a time in a session, or two tabs could be given the same next take.
  const inTurn = createKeyedQueue(1, lifecycle.closing);

  async function start(
    session: SessionRecord,
    id: string,
    action: string,
    asked: unknown,
  ): Promise<StudioJob> {
    const earlier = await findJob(context, session, id);
    if (earlier) return earlier;
    const schema = action === TAKE_ACTION ? undefined : findAction(plugins, action).input;
    const { input, terms } = action === TAKE_ACTION ? await admitTake(session, asked) : { input: asked };
    try {
      const ownTerms = { ...terms, asksBeforeResending: true };
      const job = await jobs.start(sessions.live(session), action, input, { id }, ownTerms);
      return { ...jobBody(job, context), input };
    } catch (error) {
      if (schema && hasCode(error, 'INVALID_REQUEST')) refuseFields(await actionProblems(schema, input));
      throw error;
    }
  }

  app.get('/_studio/sessions/:id/jobs', async (c) => {
    const session = await access.activeSession(c, c.req.param('id'));
    const isPlugins = ({ action }: Job): boolean => pluginOf(action) !== HOST_PLUGIN_ID;
    return c.json(await listJobs(context, session, isPlugins, RUNS_SHOWN));
  });

  app.post('/_studio/sessions/:id/jobs', async (c) => {
    const session = await access.activeSession(c, c.req.param('id'));
    rateLimit.actions(session.id);
    const id = idempotencyKey(c);
    const { action, input = {} } = parseInput(startSchema, await readJson(c), 'The body');
    return c.json(await inTurn(session.id, lifecycle.closing, () => start(session, id, action, input)), 202);
  });

  app.delete('/_studio/sessions/:id/jobs/:jobId', async (c) => {
    const session = await access.activeSession(c, c.req.param('id'));
    await jobs.dismiss(sessions.live(session), c.req.param('jobId'));
    return c.body(null, 204);
  });
}
