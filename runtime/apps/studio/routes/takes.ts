import type { Hono } from 'hono';
import { z } from 'zod';
import { MediaError } from '../../../../sdk/errors.js';
import { type Description, type Generated, sentencesOf } from '../../../core/generation/index.js';
import { KIND_NAMES, KINDS } from '../../../core/kinds/index.js';
import { type SessionRecord, sha256 } from '../../../core/store/index.js';
import { parseInput } from '../../../core/validation/parse-input.js';
import type { Run } from '../../../features/sessions/run.js';
import type { Job, Session } from '../../../features/sessions/session.js';
import { Refusal } from '../../http/failure.js';
import type { RouteContext } from '../../http/route-context.js';
import { fieldProblems, refuseFields } from './field-problems.js';
import { type AdmitTake, listJobs } from './jobs.js';
import {
  contentOf,
  type Offer,
  type PlannedTake,
  type Shown,
  TAKE_ACTION,
  type Take,
  type TakeHistory,
  type TakeJob,
  type TakeRequest,
} from './page-data.js';

const COLLECTION = 'studio:takes';

const requestSchema = z.strictObject({
  kind: z.enum(KIND_NAMES),
  slot: z.string(),
  input: z.record(z.string(), z.unknown()),
  take: z.union([z.int().min(1), z.literal('next')]),
  shown: z
    .strictObject({
      slot: z.string(),
      model: z.string(),
      series: z.string().optional(),
      cost: z.number().optional(),
      resent: z.int(),
    })
    .optional(),
});

type Asked = Omit<TakeRequest, 'take'>;

function toCall({ slot, input }: Asked, take: number): object {
  return { ...input, presetId: slot, take };
}

/** Two slots with one model share a hash, and each keeps its own takes. */
function seriesOf({ slot }: Asked, firstTake: Description): string {
  return `${firstTake.promptHash} ${slot}`;
}

/** The form has numbered rows and pauses in seconds, where a script has lines and milliseconds. */
function inFormTerms(issue: z.core.$ZodIssue, rowNumbers: readonly number[]): z.core.$ZodIssue {
  const [field, index, part] = issue.path;
  if (field !== 'script' || typeof index !== 'number') return issue;
  const line = `line ${rowNumbers[index]}`;
  if (part !== 'pauseMs') return { ...issue, path: [field, line, ...issue.path.slice(2)] };
  const message =
    issue.code === 'too_big'
      ? `must be at most ${Number(issue.maximum) / 1000} seconds`
      : 'must not be negative';
  return { ...issue, path: [field, line, 'pause'], message };
}

/** A refusal names the wrong fields. A script's empty rows come as `null`. */
function readRequest(run: Run, body: unknown): TakeRequest & { shown?: Shown } {
  const request = parseInput(requestSchema, body, 'The body');
  const { kind, slot, input } = request;
  const rows: unknown[] = Array.isArray(input.script) ? input.script : [];
  const rowNumbers = rows.flatMap((row, index) => (row === null ? [] : index + 1));
  if (rows.length > 0) input.script = rows.filter((row) => row !== null);
  const [{ name, defaults }] = run.config.chain(kind, slot);
  const problems = fieldProblems(KINDS[kind].inputSchema, { ...defaults, ...input }, (issue) =>
    inFormTerms(issue, rowNumbers),
  );
  refuseFields(problems);
  return { ...request, slot: name };
}

/** As release 0.1.0 wrote it. */
type FirstTake = Omit<Take, 'id' | 'series' | 'askedAt' | 'source'> & { cached: boolean; answeredAt: string };

async function readTakes(session: Session, run: Run): Promise<Take[]> {
  return Promise.all(
    (await session.records(COLLECTION)).map(async ({ key: id, value }): Promise<Take> => {
      const take = value as Take | FirstTake;
      if ('series' in take) return take;
      // It joins the request's card of today, if its slot still works and has its model.
      const [today] = await run.describe(take.kind, toCall(take, 1)).catch(() => []);
      const series =
        today?.model === take.model
          ? seriesOf(take, today)
          : JSON.stringify([take.slot, take.model, take.input]);
      return { ...take, id, series, source: take.cached ? 'store' : 'provider', askedAt: take.answeredAt };
    }),
  );
}

/**
 * A take is a record of the session, so it outlasts its job. Asking again replaces the record only if it gave the
 * same files: a short batch is not cached, and both purchases must stay on the card.
 */
async function saveTake(session: Session, run: Run, planned: PlannedTake, result: Generated): Promise<Take> {
  const { refs, source, cached, paid, transcript } = result;
  const content = contentOf({ refs, transcript: transcript?.text });
  const earlier = (await readTakes(session, run)).find(
    (take) => take.series === planned.series && take.take === planned.take && contentOf(take) === content,
  );
  const take: Take = {
    ...planned,
    id: earlier?.id ?? sha256(JSON.stringify([planned.series, planned.take, content])),
    refs,
    warnings: sentencesOf(result),
    // A call that joined another one was not charged, whoever answered.
    source: cached && source === 'provider' ? 'store' : source,
    price: planned.price || earlier?.price,
    cost: paid ?? earlier?.cost,
    transcript: transcript?.text,
    cues: transcript
      ? transcript.segments?.map(({ speaker, ...cue }) => ({ ...cue, voice: speaker }))
      : result.cues,
  };
  await session.commit([{ collection: COLLECTION, key: take.id, value: take }]);
  return take;
}

/** Whether the button's price and slot still hold. Where nothing is left to pay, the price is no surprise. */
function holds(shown: Shown | undefined, offer: Offer): boolean {
  if (!shown) return offer.cost === 0;
  const { slot, model, series = offer.series, cost, resent } = shown;
  if (slot !== offer.slot || model !== offer.model || series !== offer.series) return false;
  return offer.cost === 0 || (cost === offer.cost && resent >= offer.resent);
}

const isUnmadeTake = ({ action, status }: Job): boolean => action === TAKE_ACTION && status !== 'done';

/** Each take is made by a job, so it finishes whatever becomes of the page. */
export function takeRoutes(app: Hono, context: RouteContext): AdmitTake {
  const { features, access, readJson } = context;
  const { sessions, jobs } = features;

  async function readHistory(record: SessionRecord): Promise<TakeHistory> {
    // The jobs come first: one that ends between the two reads is then in both, and never in neither.
    const unmade = await listJobs(context, record, isUnmadeTake);
    return {
      jobs: unmade as TakeJob[],
      takes: await readTakes(sessions.session(record), sessions.run(record)),
    };
  }

  async function lastTakeOf(record: SessionRecord, series: string): Promise<number> {
    const history = await readHistory(record);
    const all = [...history.takes, ...history.jobs.map(({ input }) => input)];
    return all.reduce((last, one) => (one.series === series ? Math.max(last, one.take) : last), 0);
  }

  async function offerFor(record: SessionRecord, request: TakeRequest): Promise<Offer> {
    const run = sessions.run(record);
    const { kind, slot } = request;
    const [first] = await run.describe(kind, toCall(request, 1));
    const series = seriesOf(request, first);
    let take = request.take === 'next' ? (await lastTakeOf(record, series)) + 1 : request.take;
    let quote = await run.estimate(kind, toCall(request, take));
    // The ledger also knows the takes that the command line or the host made in this session.
    while (quote.cached && request.take === 'next') quote = await run.estimate(kind, toCall(request, ++take));
    const cost = quote.cached ? 0 : quote.cost;
    const { model, supports } = first;
    return { ...quote, cost, series, slot, take, model, acceptsSeed: supports.includes('seed') };
  }

  async function planTake(run: Run, { kind, slot, input }: Asked, offer: Offer): Promise<PlannedTake> {
    const { series, model, take, cost: price } = offer;
    const [described] = await run.describe(kind, toCall({ kind, slot, input }, take));
    const { defaults = {} } = run.config.chain(kind, slot).find(({ name }) => name === described.slot) ?? {};
    return {
      ...{ kind, slot, input, take, series, model, price, askedAt: new Date().toISOString() },
      defaults: Object.fromEntries(Object.entries(defaults).filter(([field]) => !(field in input))),
    };
  }

  jobs.defineHostAction<PlannedTake>('take', {
    async run(ctx, planned, calls) {
      const record = await sessions.find(ctx.sessionId);
      if (!record) throw new MediaError('CONFLICT', `Session "${ctx.sessionId}" was deleted.`);
      // A job that waited, or was taken over after a restart, may run under another llm.toml.
      const [today] = await calls.describe(planned.kind, toCall(planned, 1));
      if (seriesOf(planned, today) !== planned.series) {
        const problem = `The slot "${planned.slot}" has changed since this take was asked for, so it went no further`;
        throw new MediaError(
          'CONFLICT',
          `${problem}. Slots shows whether it may have been billed before that.`,
        );
      }
      const result = await calls.generate(planned.kind, toCall(planned, planned.take));
      return saveTake(sessions.session(record), sessions.run(record), planned, result);
    },
  });

  app.get('/_studio/sessions/:id/takes', async (c) =>
    c.json(await readHistory(await access.activeSession(c, c.req.param('id')))),
  );

  app.post('/_studio/sessions/:id/offer', async (c) => {
    const record = await access.activeSession(c, c.req.param('id'));
    return c.json(await offerFor(record, readRequest(sessions.run(record), await readJson(c))));
  });

  return async (record, asked) => {
    const run = sessions.run(record);
    const request = readRequest(run, asked);
    const offer = await offerFor(record, request);
    if (!holds(request.shown, offer)) {
      const error = 'The button did not show this price, so nothing was bought.';
      throw new Refusal(409, 'confirmation_required', error, {}, { offer });
    }
    // The job is held to the offer, whatever changes before it is sent.
    const terms = offer.cached ? { cacheOnly: true } : { maxCost: offer.cost, capSource: 'shown' as const };
    return { input: await planTake(run, request, offer), terms };
  };
}
