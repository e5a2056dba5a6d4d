import { buffer } from 'node:stream/consumers';
import { stringify } from 'smol-toml';
import type { Dispatcher } from 'undici';
import { MediaError } from '../../../sdk/errors.js';
import type {
  AudioWireStream,
  MediaKind,
  Metadata,
  PluginHost,
  PluginHttp,
  Wires,
} from '../../../sdk/index.js';
import { createAccountQueues } from '../../core/generation/account-queue.js';
import type { Gateway, GatewayResult } from '../../core/generation/gateway.js';
import { KINDS, routingKey } from '../../core/kinds/index.js';
import type { MediaWire } from '../../core/plugins/wire-registry.js';
import { createMemoryMediaStore } from '../../core/store/memory-store.js';
import { createRuntime, internalsOf } from '../../create-runtime.js';
import { observeWire } from '../fake-wires.js';
import { sampleWav } from '../sample-media.js';
import { type Fault, MARKER_KEY, type Relay, type Relayed, startRelay, type Upstream } from './relay.js';

/** For a wire that has a client of its own, or uses `host.http`. Other wires need none of it. */
export interface WireSurroundings {
  /** Where the suite listens. It is also the slot's `baseUrl`. */
  baseUrl: string;
  /** The marker key. It is also the slot's `apiKey`. */
  apiKey: string;
  http: PluginHttp;
}

/** Options of {@link wireConformance}. A wire that talks to no provider gives neither `baseUrl` nor `fetch`. */
export interface WireConformanceOptions<Kind extends MediaKind = MediaKind> {
  kind: Kind;
  /** Gives a new instance where it can: a task must not depend on the one that began it. */
  createWire(surroundings: WireSurroundings): NonNullable<Wires[Kind]>[number];
  /** A mock server that answers successfully, WebSockets included. A function is called once for each check. */
  baseUrl?: string | (() => string | Promise<string>);
  /** Answers successfully, in place of a mock server. Links that it gives belong on the request's origin. */
  fetch?(request: Request): Response | Promise<Response>;
  /** Keys of the slot as in `llm.toml`, such as `model` and `providerRequestMetadata`. */
  slot?: Metadata;
  /** Fields for the request, beside or in place of a plain `prompt`, `text` or `audio`. */
  request?: Metadata;
  /** Checks that do not apply to this wire: a reason for each, by the check's name. */
  skip?: Record<string, string>;
  /** How long a call may take, and how long a wire may take to stop. Default 20,000. */
  timeoutMs?: number;
}

export type Step = 'submit' | 'poll';

/** One call of a wire's method. */
export interface Turn {
  step: Step;
  requests: Relayed[];
  /** What the wire itself returned or threw, before the runtime tidied it. */
  ended: Promise<PromiseSettledResult<unknown>>;
}

export interface Script {
  /** Has `stream` do the work of `synthesize`. */
  streamed?: boolean;
  /** Met by every request of the first turn of that step. */
  faults?: Partial<Record<Step, Fault>>;
  /** Gives each poll to a new instance of the wire. */
  renew?: boolean;
  /** Aborts the call just before the submit. A request that hangs aborts it in any case. */
  abortFirst?: boolean;
}

/** One request, taken through the runtime from start to end. */
export interface Trial {
  turns: Turn[];
  result?: GatewayResult & { images?: unknown[]; text?: string };
  error?: unknown;
}

export const DEFAULT_TIMEOUT_MS = 20_000;

const PLUGIN_ID = 'conformance';

const prompt = (): object => ({ prompt: 'a harbour at dusk' });

const PLAIN_CALLS: Record<MediaKind, { method: keyof Gateway; request(): object }> = {
  image: { method: 'generateImage', request: prompt },
  speech: { method: 'synthesize', request: () => ({ text: 'The tide is out.' }) },
  transcription: {
    method: 'transcribe',
    request: () => ({ audio: { data: sampleWav(), mimeType: 'audio/wav' } }),
  },
  music: { method: 'compose', request: prompt },
  sound: { method: 'generateSound', request: prompt },
  video: { method: 'generateVideo', request: prompt },
};

async function upstreamOf({ baseUrl, fetch }: WireConformanceOptions): Promise<Upstream> {
  if (baseUrl) return new URL(typeof baseUrl === 'string' ? baseUrl : await baseUrl());
  return fetch ?? (() => Promise.reject(new Error('it has none. Give wireConformance a baseUrl or fetch')));
}

/** A wire that ignores `config.baseUrl` must not reach its real provider from a test. */
async function agentFor({ baseUrl }: Relay): Promise<Dispatcher> {
  const { Agent, buildConnector } = await import('undici');
  const connector = buildConnector({});
  const refusal = 'The conformance suite reaches only its own server. Send requests to config.baseUrl.';
  return new Agent({
    connect: (target, done) =>
      target.host === new URL(baseUrl).host
        ? connector(target, done)
        : done(new MediaError('URL_NOT_ALLOWED', refusal), null),
  });
}

function slotToml(options: WireConformanceOptions, access: object, wireId: string): string {
  const { kind, slot = {}, timeoutMs = DEFAULT_TIMEOUT_MS } = options;
  const providerRequestMetadata = { ...Object(slot.providerRequestMetadata), [routingKey(kind)]: wireId };
  const table = { provider: 'test', model: 'test', ...slot, ...access, timeoutMs, providerRequestMetadata };
  return stringify({ covel: { [kind]: table } });
}

async function collected(opening: Promise<AudioWireStream>): Promise<unknown> {
  const stream = await opening;
  const data = await buffer(stream.audio);
  return { audio: { data, mimeType: stream.mimeType }, usage: stream.usage, warnings: stream.warnings };
}

/** A mock's job needs no time, so the runtime is told to poll at once. */
function hurried(returned: unknown): unknown {
  return 'task' in Object(returned) ? { ...(returned as object), retryAfterMs: 0 } : returned;
}

/** One trial while it runs. */
interface Take {
  script: Script;
  turns: Turn[];
  caller: AbortController;
}

async function takeTurn(
  take: Take,
  relay: Relay,
  step: Step,
  call: () => Promise<unknown>,
): Promise<unknown> {
  const { script, turns, caller } = take;
  const fault = turns.some((turn) => turn.step === step) ? undefined : script.faults?.[step];
  const requests: Relayed[] = [];
  relay.intercept = (request) => {
    requests.push(request);
    if (fault === 'hang') caller.abort();
    return fault;
  };
  if (script.abortFirst) caller.abort();
  const working = call();
  turns.push({ step, requests, ended: Promise.allSettled([working]).then(([ended]) => ended) });
  try {
    return hurried(await working);
  } finally {
    relay.intercept = () => undefined;
  }
}

/** The wire as the runtime sees it: each submit and poll is a turn of the current take. */
function staged(kind: MediaKind, create: () => MediaWire, relay: Relay, current: () => Take): MediaWire {
  const wire = create();
  return observeWire(wire, (method, args, proceed) => {
    const take = current();
    const { renew, streamed } = take.script;
    const invoke = (target: MediaWire, name: string): Promise<never> =>
      Reflect.get(target, name).apply(target, args);
    if (method === 'poll')
      return takeTurn(take, relay, 'poll', async () => invoke(renew ? create() : wire, 'poll'));
    if (method !== KINDS[kind].wireMethod) return proceed();
    return takeTurn(take, relay, 'submit', async () =>
      streamed ? collected(invoke(wire, 'stream')) : proceed(),
    );
  });
}

export interface Bench {
  run(script?: Script): Promise<Trial>;
  close(): Promise<void>;
}

/** Sets a wire up in a real runtime, with a relay in front of its provider. */
export async function openBench(options: WireConformanceOptions, wireId: string): Promise<Bench> {
  const { kind, createWire } = options;
  const plain = PLAIN_CALLS[kind];
  const relay = await startRelay(await upstreamOf(options));
  const dispatcher = await agentFor(relay);
  const access = { baseUrl: relay.baseUrl, apiKey: MARKER_KEY };
  let take: Take;

  function setup({ http, registerWires }: PluginHost): void {
    const create = (): MediaWire => createWire({ ...access, http });
    registerWires({ [kind]: [staged(kind, create, relay, () => take)] });
  }

  const runtime = await createRuntime({
    config: { toml: slotToml(options, access, `${PLUGIN_ID}/${wireId}`) },
    env: {},
    store: createMemoryMediaStore(),
    plugins: [{ id: PLUGIN_ID, setup }],
    network: { dispatcher },
  }).catch(async (error: unknown) => {
    await relay.close();
    throw error;
  });

  return {
    async run(script = {}) {
      take = { script, turns: [], caller: new AbortController() };
      // An earlier trial's 429 would pause the account.
      internalsOf(runtime).accountQueues = createAccountQueues();
      const { turns, caller } = take;
      const request = { ...plain.request(), ...options.request, signal: caller.signal };
      try {
        return { turns, result: await runtime.gateway[plain.method](request as never) };
      } catch (error) {
        return { turns, error };
      }
    },
    async close() {
      await runtime.close({ timeoutMs: 0 });
      await Promise.all([dispatcher.destroy(), relay.close()]);
    },
  };
}
