import assert from 'node:assert/strict';
import { isMediaError, MediaError, messageOf } from '../../sdk/errors.js';
import type { MediaKind } from '../../sdk/index.js';
import { withTimeout } from '../core/concurrency/abortable.js';
import { createTransport } from '../core/net/transport.js';
import { wireEntries } from '../core/plugins/wire-registry.js';
import type { Check } from './check.js';
import {
  type Bench,
  DEFAULT_TIMEOUT_MS,
  openBench,
  type Script,
  type Step,
  type Trial,
  type Turn,
  type WireConformanceOptions,
} from './wire-conformance/bench.js';
import { BAD_REPLIES, type BadReply, MARKER_KEY } from './wire-conformance/relay.js';

/** What the rules know of the wire under test. */
interface Subject extends Bench {
  /** One script for each method that can submit: the main one, and `stream`. */
  entrances: Script[];
  pictures: number;
  timeoutMs: number;
}

type Need = 'provider' | 'poll' | 'stream';

interface Rule {
  name: string;
  needs: Need[];
  check(subject: Subject): Promise<unknown>;
}

function resultOf(trial: Trial): NonNullable<Trial['result']> {
  return trial.result ?? assert.fail(`The call failed: ${messageOf(trial.error)}`);
}

function turnOf({ turns, error }: Trial, step: Step): Turn {
  const turn = turns.find((candidate) => candidate.step === step);
  const reason = error ? messageOf(error) : 'It returned no task. Have the mock answer with one.';
  return turn ?? assert.fail(`The wire's ${step} was never called. ${reason}`);
}

/** A fault that the wire never met would prove nothing. */
function faultedTurn(trial: Trial, step: Step): Turn {
  const turn = turnOf(trial, step);
  const outcome = trial.error ? ` It failed with: ${messageOf(trial.error)}` : '';
  assert(turn.requests.length > 0, `The ${step} sent nothing to config.baseUrl.${outcome}`);
  return turn;
}

function inTime<T>({ timeoutMs }: Subject, promise: Promise<T>, problem: string): Promise<T> {
  const expired = (): Error => new assert.AssertionError({ message: problem });
  return withTimeout(timeoutMs, expired, () => promise);
}

const stopped = (subject: Subject, { ended }: Turn): Turn['ended'] =>
  inTime(subject, ended, 'The wire went on after config.signal had fired.');

async function givesMedia(subject: Subject, script: Script): Promise<Trial> {
  const trial = await subject.run(script);
  // The runtime has checked the bytes.
  const { images, text } = resultOf(trial);
  if (images) assert.equal(images.length, subject.pictures, 'The number of pictures is not "n".');
  assert(text?.trim() !== '', 'The transcript is empty. Give request.audio with words in it.');
  return trial;
}

async function reportsBadReply(subject: Subject, { fault, codes }: BadReply): Promise<void> {
  for (const entrance of subject.entrances) {
    if (fault === 'cut') resultOf(await subject.run(entrance));
    const trial = await subject.run({ ...entrance, faults: { submit: fault } });
    const submit = faultedTurn(trial, 'submit');
    const ended = await stopped(subject, submit);
    const isTask = ended.status === 'fulfilled' && 'task' in Object(ended.value);
    assert(!trial.result && !isTask, 'The wire took it for a success.');
    const isCoded = ended.status === 'fulfilled' || isMediaError(ended.reason);
    assert(isCoded, `The wire threw an error that is no MediaError: ${messageOf(Object(ended).reason)}`);

    const paid = submit.requests.filter(({ method }) => !['GET', 'HEAD', 'SOCKET'].includes(method));
    const mayBeBilled = codes.includes('OUTCOME_UNKNOWN');
    assert(
      paid.length <= 1 || !mayBeBilled,
      `The wire sent ${paid.length} requests, and each may be billed.`,
    );

    // No work is ordered before a socket opens, so there a failed handshake leaves no doubt.
    const isHandshake = fault !== 'cut' && submit.requests[0]?.method === 'SOCKET';
    const allowed = isHandshake && mayBeBilled ? ['PROVIDER_FAILED', ...codes] : codes;
    const { code } = Object(trial.error);
    assert(
      allowed.includes(code),
      `Expected ${allowed.join(' or ')}, got ${code}: ${messageOf(trial.error)}`,
    );
    await refuseLeaks(subject, trial);
  }
}

async function keepsTask(subject: Subject, { fault }: BadReply): Promise<void> {
  const trial = await subject.run({ faults: { poll: fault } });
  faultedTurn(trial, 'poll');
  await refuseLeaks(subject, trial);
  // After a 401 the runtime keeps the task, and waits for someone to correct the key.
  if (Object(trial.error).status === 401) return;
  const remedy = 'Let readJson throw, or throw a MediaError with transient: true.';
  assert(trial.result, `One bad poll lost a job that is paid for. ${remedy} (${messageOf(trial.error)})`);
}

async function hangsUp(subject: Subject, step: Step, entrance: Script = {}): Promise<void> {
  const turn = faultedTurn(await subject.run({ ...entrance, faults: { [step]: 'hang' } }), step);
  await stopped(subject, turn);
  const closing = Promise.all(turn.requests.map(({ closed }) => closed));
  await inTime(subject, closing, 'The wire left its request open after config.signal had fired.');
}

function textOf(value: unknown): string {
  if (value instanceof Uint8Array) return Buffer.from(value).toString('latin1');
  if (value instanceof Error) return `${value.stack} ${textOf(value.cause)}`;
  return typeof value === 'object' && value !== null
    ? Object.entries(value).flat().map(textOf).join(' ')
    : String(value);
}

async function refuseLeaks(subject: Subject, { turns, result, error }: Trial): Promise<void> {
  const endings = await Promise.all(turns.map((turn) => stopped(subject, turn)));
  const returned = endings.map((ended) => Object(Object(ended).value));
  // A wire may encode the key for its header, as basic authentication does.
  const tokens = turns.flatMap(({ requests }) =>
    requests.flatMap((sent) => sent.authorization?.match(/\S{8,}$/) ?? []),
  );
  const places = {
    // The runtime redacts errors and warnings, but saves tasks and links as they are.
    'a task': returned.map(({ task }) => task),
    'a link': returned.flatMap(({ images, audio }) => images ?? audio ?? []).map((file) => file?.url),
    'the result': { ...result, warnings: [] },
    'a warning': result?.warnings,
    'an error': error,
  };
  for (const [place, value] of Object.entries(places)) {
    const text = textOf(value);
    assert(![MARKER_KEY, ...tokens].some((secret) => text.includes(secret)), `The key is in ${place}.`);
  }
}

const RULES: readonly Rule[] = [
  { name: 'gives real media', needs: [], check: (subject) => givesMedia(subject, {}) },
  {
    name: 'streams real media',
    needs: ['stream'],
    check: (subject) => givesMedia(subject, { streamed: true }),
  },
  {
    name: 'finishes a task that went through JSON, in a new instance',
    needs: ['poll'],
    check: async (subject) => turnOf(await givesMedia(subject, { renew: true }), 'poll'),
  },
  {
    name: 'never submits while it polls',
    needs: ['provider', 'poll'],
    async check(subject) {
      const trial = await subject.run();
      turnOf(trial, 'poll');
      const sent = (step: Step): string[] =>
        trial.turns
          .flatMap((turn) => (turn.step === step ? turn.requests : []))
          .flatMap(({ method, path }) => (method === 'GET' ? [] : `${method} ${path}`));
      const repeated = sent('poll').find((request) => sent('submit').includes(request));
      assert(!repeated, `A poll repeated the submit's "${repeated}".`);
      resultOf(trial);
    },
  },
  {
    name: 'starts no work once its signal has fired',
    needs: [],
    async check(subject) {
      for (const entrance of subject.entrances) {
        const submit = turnOf(await subject.run({ ...entrance, abortFirst: true }), 'submit');
        const { status } = await stopped(subject, submit);
        assert(status === 'rejected' && submit.requests.length === 0, 'The wire ignored config.signal.');
      }
    },
  },
  {
    name: 'hangs up when a submit is aborted',
    needs: ['provider'],
    async check(subject) {
      for (const entrance of subject.entrances) await hangsUp(subject, 'submit', entrance);
    },
  },
  {
    name: 'hangs up when a poll is aborted',
    needs: ['provider', 'poll'],
    check: (subject) => hangsUp(subject, 'poll'),
  },
  ...BAD_REPLIES.map(
    (reply): Rule => ({
      name: `reports ${reply.name} as a coded error`,
      needs: ['provider'],
      check: (subject) => reportsBadReply(subject, reply),
    }),
  ),
  ...BAD_REPLIES.filter(({ mayEndTask }) => !mayEndTask).map(
    (reply): Rule => ({
      name: `keeps its task when a poll meets ${reply.name}`,
      needs: ['provider', 'poll'],
      check: (subject) => keepsTask(subject, reply),
    }),
  ),
  {
    name: 'keeps its key out of tasks, results and warnings',
    needs: [],
    async check(subject) {
      for (const entrance of subject.entrances) {
        await refuseLeaks(subject, await givesMedia(subject, entrance));
      }
    },
  },
];

function refuseIdleSkips(skip: Record<string, string>): void {
  for (const [name, reason] of Object.entries(skip)) {
    if (!RULES.some((rule) => rule.name === name)) {
      throw new MediaError('INVALID_REQUEST', `No check is named "${name}". Use its whole name in "skip".`);
    }
    if (typeof reason !== 'string' || !reason.trim()) {
      throw new MediaError('INVALID_REQUEST', `The check "${name}" is skipped without a reason. Give one.`);
    }
  }
}

/** Checks a wire as the runtime runs it. You supply the provider's good replies, and it injects the bad ones. */
export function wireConformance<Kind extends MediaKind>(options: WireConformanceOptions<Kind>): Check[] {
  const { kind, skip: reasons = {}, timeoutMs = DEFAULT_TIMEOUT_MS } = options;
  refuseIdleSkips(reasons);
  // This instance is only looked at, to learn which checks apply.
  const wire = options.createWire({
    baseUrl: 'http://127.0.0.1',
    apiKey: MARKER_KEY,
    http: createTransport().http,
  });
  wireEntries({ [kind]: [wire] });

  const streams = kind === 'speech' && Boolean(Reflect.get(wire, 'stream'));
  const lacks: Record<Need, string | undefined> = {
    provider: options.baseUrl || options.fetch ? undefined : 'The wire talks to no provider.',
    poll: wire.poll ? undefined : 'The wire has no poll.',
    stream: streams ? undefined : 'The wire has no stream.',
  };
  const entrances = streams ? [{}, { streamed: true }] : [{}];
  const pictures = Number(options.request?.n ?? Object(options.slot?.defaults).n ?? 1);

  return RULES.map(({ name, needs, check }) => {
    const skip = reasons[name] ?? needs.map((need) => lacks[need]).find(Boolean);
    if (skip) return { name, skip, run: async () => {} };
    return {
      name,
      async run() {
        const bench = await openBench(options, wire.id);
        try {
          await check({ ...bench, entrances, pictures, timeoutMs });
        } finally {
          await bench.close();
        }
      },
    };
  });
}
