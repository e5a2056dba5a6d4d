/*
 * One request in OpenAI's format, on its way through a run. Its clients repeat a request by themselves, after a timeout
 * or a 408, 409, 429 or 5xx. Most of this file sees to it that such a repeat never pays again.
 */

import type { Context } from 'hono';
import type { z } from 'zod';
import { amended, isMediaError } from '../../../../sdk/errors.js';
import type { MediaKind } from '../../../../sdk/index.js';
import { setRecent } from '../../../core/concurrency/recent.js';
import type { Config, Slot } from '../../../core/config/slot.js';
import { type Generated, sentencesOf } from '../../../core/generation/index.js';
import type { AudioListener } from '../../../core/kinds/kind.js';
import { type SessionRecord, sha256 } from '../../../core/store/index.js';
import type { Run } from '../../../features/sessions/run.js';
import { type Presence, presenceOf } from '../event-stream.js';
import { type Failure, Refusal } from '../failure.js';
import type { RouteContext } from '../route-context.js';
import { FieldRefusal, readFields } from './fields.js';

/** Longer than any client goes on repeating a request. */
const MARKED_REPEAT_MS = 24 * 3_600_000;
/** The AI SDK's three tries take a quarter of this. It is shorter, since it also holds up a person who asks again. */
const UNMARKED_REPEAT_MS = 3_600_000;
/** About two hundred bytes each. */
const MAX_REMEMBERED = 10_000;

/** Clients refuse headers of more than some 16 kB. */
const MAX_WARNINGS_LENGTH = 4000;

type Inputs = Record<string, unknown> & { n?: number };

export interface Exchange<Fields> {
  fields: Fields;
  session: SessionRecord;
  /** The slot that `model` names, and its fallbacks. */
  chain: [Slot, ...Slot[]];
  presence: Presence;
  /** For work that is free, such as a conversion. */
  run: Run;
  generate(request: Inputs, onAudio?: AudioListener): Promise<Generated>;
}

export type OpenExchange = <Fields extends { model?: string; take?: number }>(
  c: Context,
  kind: MediaKind,
  schema: z.ZodType<Fields>,
  takesFiles?: 'with files',
) => Promise<Exchange<Fields>>;

/** `model` is a slot's name, or else a slot's model. */
function chainFor(config: Config, kind: MediaKind, model: string | undefined): [Slot, ...Slot[]] {
  if (!model) return config.chain(kind);
  const slots = config.slots.filter((slot) => slot.kind === kind);
  const withModel = slots.filter((slot) => slot.model === model);
  const slot =
    slots.find(({ name }) => name === model) ?? withModel.find(({ name }) => name === kind) ?? withModel[0];
  if (slot) return config.chain(kind, slot.name);
  const known = slots.map(({ name }) => `"${name}"`).join(', ') || 'none';
  throw new FieldRefusal(
    'model',
    `No ${kind} slot has the name or model "${model.slice(0, 100)}". Slots: ${known}.`,
    404,
  );
}

function fingerprint({ id, incarnation }: SessionRecord, request: object): string {
  return sha256(
    JSON.stringify([id, incarnation, request], (_, value) =>
      value instanceof Uint8Array ? sha256(value) : value,
    ),
  );
}

/** Tells a client's own repeat from a request that somebody makes again on purpose. Keys are fingerprints. */
interface Repeats {
  /** The request gets a loss or a short batch since this time, and is then not sent again. */
  askedAt(key: string, isMarked: boolean): number;
  /** A client left without its answer. */
  noteUnanswered(key: string): void;
  /** A client was told of a failure that may have cost money, or got a short batch. */
  noteTold(key: string): void;
}

/**
 * The AI SDK and curl do not mark a repeat, and it may reach another process. So every request is taken for one,
 * until this process has reported the loss, and has answered as many clients as it saw leave.
 */
function createRepeats(): Repeats {
  const known = new Map<string, { toldAt: number; unanswered: number }>();
  const entryOf = (key: string): { toldAt: number; unanswered: number } =>
    setRecent(known, key, known.get(key) ?? { toldAt: 0, unanswered: 0 }, MAX_REMEMBERED);
  return {
    askedAt(key, isMarked) {
      const entry = known.get(key);
      const isAwaited = entry !== undefined && entry.unanswered > 0;
      if (isAwaited) entry.unanswered--;
      if (isMarked || isAwaited) return Date.now() - MARKED_REPEAT_MS;
      return Math.max(entry?.toldAt ?? 0, Date.now() - UNMARKED_REPEAT_MS);
    },
    noteUnanswered(key) {
      entryOf(key).unanswered++;
    },
    noteTold(key) {
      entryOf(key).toldAt = Date.now();
    },
  };
}

export function exchangeOpener({ access, rateLimit, features }: RouteContext): OpenExchange {
  const { sessions, slots } = features;
  const repeats = createRepeats();

  async function generate(
    c: Context,
    { session, presence: { signal } }: Pick<Exchange<unknown>, 'session' | 'presence'>,
    request: Inputs,
    call: (run: Run) => Promise<Generated>,
  ): Promise<Generated> {
    const key = fingerprint(session, request);
    // The official clients count their repeats.
    const askedAt = repeats.askedAt(key, Number(c.req.header('x-stainless-retry-count')) > 0);
    const run = sessions.run(session, { signal, askedAt, mayBeRepeat: true });
    try {
      const result = await call(run);
      if (result.refs.length < (request.n ?? 0)) repeats.noteTold(key);
      return result;
    } catch (error) {
      // A reply that has begun can only be cut off.
      if (signal.aborted || c.finalized) repeats.noteUnanswered(key);
      else if (isMediaError(error) && error.billed !== 'no') repeats.noteTold(key);
      if (signal.aborted || !isMediaError(error) || error.billed !== 'no') throw error;
      // The last failure was free, but one before a fallback or of another part may not have been.
      const { possibleCost } = await run.total().catch(() => ({ possibleCost: 0 }));
      throw possibleCost > 0 ? amended(error, { billed: 'maybe' }) : error;
    }
  }

  return async (c, kind, schema, takesFiles) => {
    const session = await access.sessionOfKey(c);
    rateLimit.actions(session.id);
    if (takesFiles) rateLimit.uploads(session.id);
    const fields = await readFields(c, schema, takesFiles !== undefined);
    // A body can take minutes to arrive, and the token may have been replaced since.
    await access.activeSession(c, session.id);
    const chain = chainFor(slots.config, kind, fields.model);
    const presence = presenceOf(c);
    return {
      ...{ fields, session, chain, presence },
      run: sessions.run(session, { signal: presence.signal }),
      generate(inputs, onAudio) {
        const request = { ...inputs, presetId: chain[0].name, take: fields.take };
        return generate(c, { session, presence }, request, (run) => run.generate(kind, request, onAudio));
      },
    };
  };
}

/** A header holds only ASCII, and JSON can say the rest in it. */
function warningsHeader(warnings: string[]): string {
  const escaped = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  const text = JSON.stringify(warnings.map((warning) => warning.slice(0, 600))).replace(/[^ -~]/g, escaped);
  return text.length <= MAX_WARNINGS_LENGTH ? text : warningsHeader(warnings.slice(0, -1));
}

/** What a reply says about its result. Live speech has no result yet, and a slot with no `pricing` no cost. */
export function describeResult(
  result: Generated | undefined,
  ownWarnings: string[],
): { headers: Record<string, string>; warnings?: string[] } {
  const warnings = [...(result ? sentencesOf(result) : []), ...ownWarnings];
  const cost = result && (result.usage ? result.usage.cost : 0);
  const headers = {
    'cache-control': 'no-store',
    'x-content-type-options': 'nosniff',
    ...(result && { 'mediawire-source': result.source }),
    ...(cost !== undefined && { 'mediawire-cost': String(cost) }),
    ...(warnings.length > 0 && { 'mediawire-warnings': warningsHeader(warnings.slice(0, 20)) }),
  };
  return { headers, warnings: warnings.length > 0 ? warnings : undefined };
}

/** OpenAI's `usage`, of what this call paid for. */
export function tokensOf({ usage }: Generated): object {
  const { inputTokens = 0, outputTokens = 0 } = usage ?? {};
  return { input_tokens: inputTokens, output_tokens: outputTokens, total_tokens: inputTokens + outputTokens };
}

const ERROR_TYPES: Record<number, string> = {
  401: 'authentication_error',
  402: 'insufficient_quota',
  403: 'permission_error',
  424: 'server_error',
  429: 'rate_limit_error',
};

function isRepeated(status: number): boolean {
  return [408, 409, 429].includes(status) || status >= 500;
}

/** The AI SDK goes by the status alone, so a failure that must not be repeated gets one that no client repeats. */
function statusOf(error: unknown, { status, body }: Failure): Failure['status'] {
  if (error instanceof Refusal || !isMediaError(error) || !isRepeated(status)) return status;
  // A provider's broken file is billed, so this one is the client's own upload.
  if (error.code === 'INVALID_MEDIA' && error.billed === 'no') return 400;
  if (body.reason === 'input' || body.reason === 'moderation') return 400;
  return error.billed === 'no' && error.transient ? status : 424;
}

export function inOpenaiShape(error: unknown, failure: Failure): Omit<Failure, 'body'> & { body: object } {
  const status = statusOf(error, failure);
  const { error: message, code, reason } = failure.body;
  const type = ERROR_TYPES[status] ?? (status < 500 ? 'invalid_request_error' : 'server_error');
  const param = error instanceof FieldRefusal ? error.param : null;
  const billed = isMediaError(error) ? error.billed : 'no';
  return {
    status,
    body: { error: { message, type, param, code, reason, billed } },
    headers: { ...failure.headers, 'x-should-retry': String(isRepeated(status)) },
  };
}
