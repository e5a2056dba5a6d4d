import { randomUUID } from 'node:crypto';
import { MediaError } from '../../sdk/errors.js';
import type {
  AudioWireResult,
  AudioWireStream,
  ImageParams,
  ImageWire,
  ImageWireResult,
  MusicParams,
  MusicWire,
  SoundParams,
  SoundWire,
  SpeechParams,
  SpeechWire,
  TranscriptionParams,
  TranscriptionWire,
  VideoParams,
  VideoWire,
  VideoWireResult,
  Wire,
  WireConfig,
  WireResult,
  WireTask,
} from '../../sdk/index.js';
import { abortable } from '../core/concurrency/abortable.js';
import type { MediaWire } from '../core/plugins/wire-registry.js';
import { type MockHold, type Plan, planHold, takeNext } from './request-plan.js';
import { samplePng, sampleVideo, sampleWav } from './sample-media.js';

/** Where a fake wire can fail or wait. `chunk` is each piece of streamed speech but the first. */
export type FakeStep = 'submit' | 'poll' | 'chunk';

/** How a fake wire answers one submit. */
export interface FakeReply extends WireResult {
  /** Returns a task that is polled once for each of these percentages, and once more for the result. */
  polls?: readonly number[];
  /** Links to return in place of bytes. Serve them yourself, and allow their origin. */
  links?: readonly string[];
  /** How many pictures to return, whatever was asked for. */
  images?: number;
  /** The transcript. */
  text?: string;
  /** How many pieces streamed speech comes in. Default 4. */
  chunks?: number;
  /** The stream breaks off after this many pieces. */
  cutAfter?: number;
}

/** What a test can read from a fake wire, and tell it. Plans apply in the order they were made. */
export interface FakeControls<Params> {
  /** What each submit asked for. */
  readonly calls: readonly Params[];
  /** How often it was polled. */
  readonly polls: number;
  /** Shapes the answers to the next `times` submits that do not fail. Default 1. */
  reply(reply: FakeReply, times?: number): void;
  /** Throws the error at the next `times` turns of a step. Default 1. */
  fail(step: FakeStep, error: Error, times?: number): void;
  /** Keeps the next `times` turns of a step waiting, until they are released or aborted. Default 1. */
  hold(step: FakeStep, times?: number): MockHold;
}

/** One wire of each kind, all with the id `fake`. Unless told otherwise, each call gives a new placeholder. */
export interface FakeWires {
  image: ImageWire & FakeControls<ImageParams>;
  speech: SpeechWire & FakeControls<SpeechParams>;
  transcription: TranscriptionWire & FakeControls<TranscriptionParams>;
  music: MusicWire & FakeControls<MusicParams>;
  sound: SoundWire & FakeControls<SoundParams>;
  video: VideoWire & FakeControls<VideoParams>;
}

export const FAKE_WIRE_ID = 'fake';

/** All that a result is made from. It is the task too, so any fake wire of the kind can finish it. */
interface Work extends FakeReply {
  seed: string;
  n?: number;
}

/** A fake wire whose `method` submits. The one that synthesizes can also stream. */
function createFake<Method extends string, Params, Result>(
  method: Method,
  make: (work: Work) => Result,
): Wire<Method, Params, Result, unknown> & FakeControls<Params> {
  const replies: Plan<FakeReply> = [];
  const failures: Plan<Error> = [];
  const holds: Plan<() => Promise<void>> = [];
  const shared = {
    id: FAKE_WIRE_ID,
    supports: ['references', 'mask', 'seed', 'speed', 'instructions', 'image', 'loop'] as const,
    calls: [] as Params[],
    polls: 0,
    reply: (value: FakeReply, times = 1) => void replies.push({ step: 'submit', times, value }),
    fail: (step: FakeStep, value: Error, times = 1) => void failures.push({ step, times, value }),
    hold: (step: FakeStep, times = 1) => planHold(holds, step, times),
  };

  async function pass(step: FakeStep, signal: AbortSignal): Promise<void> {
    const failure = takeNext(failures, step);
    await abortable([signal], async () => takeNext(holds, step)?.());
    if (failure) throw failure;
  }

  async function accept({ signal }: WireConfig, params: Params): Promise<Work> {
    shared.calls.push(params);
    await pass('submit', signal);
    return { ...takeNext(replies, 'submit'), seed: randomUUID(), n: (params as Partial<ImageParams>).n };
  }

  const finish = (work: Work): Result => ({ ...make(work), usage: work.usage, warnings: work.warnings });

  async function* pieces(
    { seed, chunks = 4, cutAfter }: Work,
    signal: AbortSignal,
  ): AsyncIterable<Uint8Array> {
    const clip = sampleWav(seed);
    const size = clip.length / chunks;
    for (let index = 0; index < chunks; index++) {
      if (index > 0) await pass('chunk', signal);
      if (index === cutAfter) throw new MediaError('OUTCOME_UNKNOWN', 'The fake stream was cut, as planned.');
      yield clip.subarray(Math.round(index * size), Math.round((index + 1) * size));
    }
  }

  async function poll({ signal }: WireConfig, work: Work): Promise<Result | WireTask<Work>> {
    shared.polls++;
    await pass('poll', signal);
    const [percent, ...polls] = work.polls ?? [];
    return percent === undefined ? finish(work) : { task: { ...work, polls }, percent, retryAfterMs: 0 };
  }

  async function submit(config: WireConfig, params: Params): Promise<Result | WireTask<Work>> {
    const work = await accept(config, params);
    return work.polls ? { task: work, retryAfterMs: 0 } : finish(work);
  }

  async function stream(config: WireConfig, params: Params): Promise<AudioWireStream> {
    const work = await accept(config, params);
    const { usage, warnings } = work;
    return { mimeType: 'audio/wav', audio: pieces(work, config.signal), usage, warnings };
  }

  const main = { [method]: submit } as Record<Method, typeof submit>;
  return Object.assign(shared, main, { poll }, method === 'synthesize' ? { stream } : {});
}

function pictures({ seed, links, n = 1, images = n }: Work): ImageWireResult {
  if (links) return { images: links.map((url) => ({ kind: 'url', url })) };
  const files = Array.from({ length: images }, (_, index) => samplePng(`${seed} ${index}`));
  return { images: files.map((bytes) => ({ kind: 'bytes', bytes, mime: 'image/png' })) };
}

function clip({ seed, links: [url] = [] }: Work): AudioWireResult {
  return { audio: url ? { url } : { data: sampleWav(seed), mimeType: 'audio/wav' } };
}

function film({ seed, links: [url] = [] }: Work): VideoWireResult {
  return { video: url ? { url } : { data: sampleVideo(seed), mimeType: 'video/mp4' } };
}

/** Makes a set of {@link FakeWires}. The test host has one already, as `fakes`. */
export function createFakeWires(): FakeWires {
  return {
    image: createFake('generate', pictures),
    speech: createFake('synthesize', clip),
    transcription: createFake('transcribe', ({ seed, text = `Placeholder transcript ${seed}.` }) => ({
      text,
    })),
    music: createFake('compose', clip),
    sound: createFake('compose', clip),
    video: createFake('render', film),
  };
}

type WireObserver = (method: string, args: unknown[], proceed: () => unknown) => unknown;

/** A stand-in that passes each method call through `observer`. The wire itself stays `this`. */
export function observeWire(wire: MediaWire, observer: WireObserver): MediaWire {
  // The target is blank, because a proxy may not replace the methods of a frozen wire.
  return new Proxy({} as MediaWire, {
    has: (_, key) => key in wire,
    get(_, key) {
      const member: unknown = Reflect.get(wire, key);
      if (typeof member !== 'function') return member;
      return (...args: unknown[]) => observer(String(key), args, () => member.apply(wire, args));
    },
  });
}
