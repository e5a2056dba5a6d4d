import {
  type ImageParams,
  type ImageWire,
  MediaError,
  providerApi,
  readAudio,
  readJson,
  type SpeechWire,
  streamAudio,
  type WireConfig,
  type WireContext,
  z,
} from 'mediawire/sdk';
import {
  sampleMp3,
  samplePng,
  sampleWav,
  type WireConformanceOptions,
  type WireSurroundings,
  wireConformance,
} from 'mediawire/testing';
import { describe, expect, it, vi } from 'vitest';
import { serve } from '../support/serve.js';

function provider({ method, url }: Request) {
  const { pathname, origin } = new URL(url);
  if (pathname === '/speech') return new Response(sampleMp3(), { headers: { 'content-type': 'audio/mpeg' } });
  if (method === 'POST') return Response.json({ id: 'j1' });
  if (pathname === '/jobs/j1') return Response.json({ url: `${origin}/a.png` });
  return pathname === '/a.png' ? new Response(samplePng()) : new Response('No such job.', { status: 404 });
}

const job = z.object({ id: z.string() });
const post = (config: WireConfig, context: WireContext) => providerApi(config, context).post('/jobs', {});
const start = async (config: WireConfig, context: WireContext) => readJson(await post(config, context), job);

const sound = {
  id: 'w',
  generate: async (config: WireConfig, _: ImageParams, context: WireContext) => ({
    task: await start(config, context),
  }),
  async poll(config: WireConfig, { id }: { id: string }, context: WireContext) {
    const { url } = await readJson(
      await providerApi(config, context).get(`/jobs/${id}`),
      z.object({ url: z.string() }),
    );
    return { images: [{ kind: 'url' as const, url }] };
  },
};

type Changes = Partial<ImageWire<never>>;
const ownClient = (context: WireContext) => ({ ...context, fetch });
const deaf = (config: WireConfig) => ({ ...config, signal: new AbortController().signal });
const starting = (begin: (config: WireConfig, context: WireContext) => Promise<unknown>): Changes => ({
  generate: async (config, _, context) => ({ task: await begin(config, context) }) as never,
});
const failingAs = (translate: (error: MediaError) => unknown) =>
  starting((config, context) => start(config, context).catch((error) => Promise.reject(translate(error))));
const returning = (result: (config: WireConfig) => object): Changes => ({
  poll: async (config) => result(config) as never,
});
const picture = (bytes: Uint8Array) => ({ images: [{ kind: 'bytes', bytes, mime: 'image/png' }] });

function withMemory(): Changes {
  const jobs = new Map<number, { id: string }>();
  return {
    ...starting(async (config, context) => jobs.set(1, await start(config, context)).size),
    async poll(config, key, context) {
      const known = jobs.get(key);
      if (!known) throw new MediaError('PROVIDER_FAILED', 'Unknown job.');
      return sound.poll(config, known, context);
    },
  };
}

const BROKEN: [flaw: string, check: RegExp, complaint: RegExp, changes: Changes | (() => Changes)][] = [
  ['returns text as a picture', /gives real/, /got text/, returning(() => picture(Buffer.from('Sorry.')))],
  ['returns half a picture', /gives real/, /cut short/, returning(() => picture(samplePng().slice(0, 60)))],
  ['keeps its jobs in memory', /new instance/, /Unknown job/, withMemory],
  ['has a task that is not JSON', /new instance/, /holds a Map/, starting(async () => new Map())],
  [
    'submits again to poll',
    /never submits/,
    /repeated the submit's "POST \/jobs"/,
    { poll: async (config, _, context) => sound.poll(config, await start(config, context), context) },
  ],
  [
    'never looks at its signal',
    /starts no work/,
    /ignored config.signal/,
    starting(async () => ({ id: 'j1' })),
  ],
  [
    'gives its own client no signal',
    /submit is aborted/,
    /went on after/,
    starting((config, context) => start(deaf(config), ownClient(context))),
  ],
  [
    'rejects on abort but leaves its request running',
    /submit is aborted/,
    /left its request open/,
    starting((config, context) =>
      Promise.race([
        start(deaf(config), ownClient(context)),
        new Promise((_, reject) => config.signal.addEventListener('abort', reject)),
      ]),
    ),
  ],
  [
    'polls with no signal',
    /poll is aborted/,
    /went on after/,
    { poll: (config, task, context) => sound.poll(deaf(config), task, ownClient(context)) },
  ],
  ...(
    [
      [/reports a web page/, /no MediaError/],
      [/reports an empty body/, /no MediaError/],
      [/reports an error object/, /for a success/],
      [/reports an empty object/, /for a success/],
      [/reports status 401/, /for a success/],
    ] as const
  ).map(([check, complaint]): (typeof BROKEN)[number] => [
    'trusts any reply',
    check,
    complaint,
    starting(async (config, context) => (await post(config, context)).json()),
  ]),
  [
    'calls throttling a failure',
    /reports status 429/,
    /Expected RATE_LIMITED/,
    failingAs(({ message }) => new MediaError('PROVIDER_FAILED', message)),
  ],
  ...[/reports status 500/, /reports a reply that breaks/].map((check): (typeof BROKEN)[number] => [
    'calls an unknown outcome a refusal',
    check,
    /Expected OUTCOME_UNKNOWN/,
    failingAs(({ message }) => new MediaError('PROVIDER_REFUSED', message)),
  ]),
  [
    'resends with its own client',
    /reports status 500/,
    /sent 2 requests/,
    starting((config, context) =>
      start(config, ownClient(context)).catch(() => start(config, ownClient(context))),
    ),
  ],
  [
    'ends its task at a bad poll',
    /poll meets status 500/,
    /lost a job/,
    {
      poll: (...args) =>
        sound.poll(...args).catch(() => Promise.reject(new MediaError('PROVIDER_FAILED', 'No.'))),
    },
  ],
  [
    'saves its key in the task',
    /keeps its key/,
    /key is in a task/,
    starting(async (config, context) => ({ ...(await start(config, context)), key: config.apiKey })),
  ],
  [
    'saves its encoded key in the task',
    /keeps its key/,
    /key is in a task/,
    starting(async (config, context) => {
      const headers = { authorization: `Basic ${btoa(`user:${config.apiKey}`)}` };
      return { ...(await start({ ...config, headers }, context)), headers };
    }),
  ],
  [
    'signs a link with its key',
    /keeps its key/,
    /key is in a link/,
    returning(({ baseUrl, apiKey }) => ({
      images: [{ kind: 'url', url: `${baseUrl}/a.png?key=${apiKey}` }],
    })),
  ],
];

function checkOf(name: RegExp, options: WireConformanceOptions) {
  const [check, ...others] = wireConformance(options).filter((candidate) => name.test(candidate.name));
  expect([check?.skip, others]).toEqual([undefined, []]);
  return check;
}

const imageWire = (createWire: (given: WireSurroundings) => object) =>
  ({ kind: 'image', fetch: provider, createWire }) as WireConformanceOptions;

describe('a sound wire', () => {
  const checks = wireConformance(imageWire(() => sound));
  it.each(checks.filter(({ skip }) => !skip))('$name', ({ run }) => run());

  it('may use host.http', () => {
    const through = ({ http }: WireSurroundings) => ({
      ...sound,
      ...starting((config, context) => start(config, { ...context, fetch: http.fetchWithRetry })),
    });
    return checkOf(/reports status 500/, imageWire(through)).run();
  });
});

describe('the suite rejects a wire that', () => {
  it.each(BROKEN)('%s (%s)', async (_flaw, name, complaint, changes) => {
    const createWire = () => ({ ...sound, ...(typeof changes === 'function' ? changes() : changes) });
    // Only these wait for the time to run out.
    const timeoutMs = name.source.includes('aborted') ? 3000 : undefined;
    await expect(checkOf(name, { ...imageWire(createWire), timeoutMs }).run()).rejects.toThrow(complaint);
  });

  it('returns fewer pictures than it was asked for', async () => {
    const check = checkOf(/gives real/, { ...imageWire(() => sound), request: { n: 2 } });
    await expect(check.run()).rejects.toThrow('number of pictures');
  });

  it('ignores baseUrl, and lets no request of it through', async () => {
    const listener = vi.fn();
    const { url } = await serve(listener);
    const wire = { ...sound, ...starting((config, context) => start({ ...config, baseUrl: url }, context)) };
    const check = checkOf(/reports status 401/, { ...imageWire(() => wire), slot: { allowOrigins: [url] } });
    await expect(check.run()).rejects.toThrow(/sent nothing to config.baseUrl.*only its own server/);
    expect(listener).not.toHaveBeenCalled();
  });

  it('ends a stream quietly when it is cut', async () => {
    const speak = (config: WireConfig, context: WireContext) =>
      providerApi(config, context).post('/speech', {});
    const wire: SpeechWire = {
      id: 'w',
      synthesize: async (config, _, context) => ({ audio: await readAudio(await speak(config, context)) }),
      async stream(config, _, context) {
        const { mimeType, audio } = await streamAudio(await speak(config, context));
        async function* quiet() {
          try {
            yield* audio;
          } catch {}
        }
        return { mimeType, audio: quiet() };
      },
    };
    const options = { kind: 'speech', fetch: provider, createWire: () => wire } as const;
    await checkOf(/streams real/, options).run();
    await expect(checkOf(/reports a reply that breaks/, options).run()).rejects.toThrow(
      /success|Expected OUTCOME/,
    );
  });

  it('puts its key into a transcript', async () => {
    const wire = { id: 'w', transcribe: async ({ apiKey }: WireConfig) => ({ text: `Heard by ${apiKey}` }) };
    const check = checkOf(/keeps its key/, { kind: 'transcription', createWire: () => wire });
    await expect(check.run()).rejects.toThrow('key is in the result');
  });
});

describe('skipping', () => {
  const wire = { id: 'w', compose: async () => ({ audio: { data: sampleWav(), mimeType: 'audio/wav' } }) };
  const suite = (skip?: Record<string, string>) =>
    wireConformance({ kind: 'music', createWire: () => wire, skip });

  it('gives a reason for each check that does not apply', () => {
    const checks = suite({ 'starts no work once its signal has fired': 'It is instant.' });
    expect(checks.filter(({ skip }) => !skip).map(({ name }) => name)).toEqual([
      'gives real media',
      'keeps its key out of tasks, results and warnings',
    ]);
    expect(new Set(checks.flatMap(({ skip }) => skip ?? []))).toEqual(
      new Set([
        'It is instant.',
        'The wire has no stream.',
        'The wire has no poll.',
        'The wire talks to no provider.',
      ]),
    );
  });

  it('refuses an unknown name, and an empty reason', () => {
    expect(() => suite({ 'gives media': 'Slow.' })).toThrow('No check is named "gives media"');
    expect(() => suite({ 'gives real media': ' ' })).toThrow('without a reason');
  });
});
