import { randomBytes } from 'node:crypto';
import { InMemoryTransport } from '@modelcontextprotocol/server';
import fc from 'fast-check';
import { z } from 'mediawire/sdk';
import { samplePng, sampleWav } from 'mediawire/testing';
import sharp from 'sharp';
import { expect, onTestFinished, test, vi } from 'vitest';
import { portableSchema } from '../../runtime/apps/mcp/schemas.js';
import { mcpServerFactory } from '../../runtime/apps/mcp/server.js';
import { KIND_NAMES } from '../../runtime/core/kinds/index.js';
import { featuresOf } from '../../runtime/runtime-features.js';
import { anyValue, runs } from '../fuzz/fuzzing.js';
import { openApp } from '../http/harness.js';
import { bodyOf } from './agent.js';

/** Speaks one version of the protocol to a server in this process, whose action `test_run` is `action`. */
async function clientOf(protocolVersion: string, { saves = true, ...setup } = {}) {
  const features = featuresOf((await openApp(setup)).runtime);
  const save = saves ? async ({ id }) => `/out/${id.slice(0, 12)}` : undefined;
  const server = mcpServerFactory(features, { sessionId: 's', waitMs: 30_000, save })();
  const [ours, theirs] = InMemoryTransport.createLinkedPair();
  await server.connect(theirs);
  onTestFinished(() => server.close());
  let id = 0;
  const ask = (method: string, params = {}) =>
    new Promise((resolve) => {
      ours.onmessage = ({ result, error }) => resolve(result ?? error);
      void ours.send({ jsonrpc: '2.0', id: ++id, method, params });
    });
  await ask('initialize', { protocolVersion, capabilities: {}, clientInfo: { name: 'test', version: '1' } });
  return { features, ask, call: (name: string, input = {}) => ask('tools/call', { name, arguments: input }) };
}

const SHARED_KEYWORDS =
  /^(type|description|enum|format|properties|required|items|m(in|ax)(imum|Length|Items))$/;

/** What Gemini or OpenAI is reported to refuse. */
function faultsOf(schema, path = ''): string[] {
  if (schema.anyOf) {
    const beside = Object.keys(schema).length > 1 ? [`${path} has keywords beside anyOf`] : [];
    return [...beside, ...schema.anyOf.flatMap((arm) => faultsOf(arm, path))];
  }
  const faults = [
    ...Object.keys(schema).filter((key) => !SHARED_KEYWORDS.test(key)),
    !/^(string|number|integer|boolean|array|object)$/.test(schema.type) && 'no single type',
    schema.type === 'array' && !schema.items && 'no items',
    schema.type === 'object' && !schema.properties && 'no properties',
    schema.enum?.some((value) => typeof value !== 'string') && 'an enum of other than text',
    schema.format && schema.format !== 'date-time' && schema.format,
  ];
  const members = Object.entries({ ...schema.properties, ...(schema.items && { '[]': schema.items }) });
  return [
    ...faults.filter(Boolean).map((fault) => `${path}: ${fault}`),
    ...members.flatMap(([name, member]) => faultsOf(member, `${path}.${name}`)),
  ];
}

test('every tool has a schema that the big clients take', async () => {
  const toml = KIND_NAMES.map((kind) => `[covel.${kind}]\nprovider = "x"\nmodel = "m"\n`).join('');
  const { tools } = await (await clientOf('2025-11-25', { config: { toml } })).ask('tools/list');
  expect(tools).toHaveLength(KIND_NAMES.length + 4);
  expect(tools.flatMap(({ name, inputSchema }) => faultsOf(inputSchema, name))).toEqual([]);
});

test("an action's schema keeps its meaning in those keywords", () => {
  const tree = z.object({
    name: z.string(),
    get children() {
      return z.array(tree);
    },
  });
  const input = z.object({
    count: z.int().positive().default(2),
    share: z.number().gt(0).lt(1),
    level: z.literal([1, 2]),
    page: z.url().nullable().describe('Where.'),
    shape: z.discriminatedUnion('is', [
      z.object({ is: z.literal('dot') }),
      z.object({ is: z.literal('box') }),
    ]),
    both: z.intersection(z.object({ a: z.string() }), z.object({ b: z.string() })),
    pair: z.tuple([z.string(), z.number()]),
    scores: z.record(z.string(), z.number()),
    anything: z.array(z.unknown()),
    tree,
  });
  const schema = portableSchema(z.toJSONSchema(input, { io: 'input' }));
  expect(faultsOf(schema)).toEqual([]);
  expect(schema.properties).toMatchObject({
    count: { type: 'integer', minimum: 1, description: 'Default: 2. Above 0.' },
    share: { minimum: 0, maximum: 1, description: 'Above 0. Below 1.' },
    level: { type: 'number', description: 'One of [1,2].' },
    page: { type: 'string', description: 'Where. May be null. Format: "uri".' },
    shape: { anyOf: [{ properties: { is: { enum: ['dot'] } } }, { properties: { is: { enum: ['box'] } } }] },
    both: { required: ['a', 'b'] },
    tree: { properties: { children: { items: { type: 'object' } } } },
  });
});

test.each([
  ['2024-11-05', ['text', 'image']],
  ['2025-11-25', ['text', 'image', 'resource_link']],
])('on %s, a large picture is seen as a preview', async (version, types) => {
  const raw = { width: 1200, height: 600, channels: 3 };
  const png = await sharp(randomBytes(1200 * 600 * 3), { raw })
    .png()
    .toBuffer();
  const { call } = await clientOf(version, { action: (ctx) => ctx.media.put(png, 'image/png') });
  const answer = await call('test_run');
  expect(png.length).toBeGreaterThan(1_000_000);
  expect(answer.content.map(({ type }) => type)).toEqual(types);
  expect(await sharp(Buffer.from(answer.content[1].data, 'base64')).metadata()).toMatchObject({
    width: 1024,
  });
  expect(JSON.stringify(answer).length).toBeLessThan(1_000_000);
});

test('a preview is made once', async () => {
  const action = (ctx) => ctx.media.put(samplePng(), 'image/png');
  const { call, features } = await clientOf('2025-11-25', { action, saves: false });
  const read = vi.spyOn(features.files, 'bytes');
  const [first, again] = [await call('test_run'), await call('test_run')];
  expect(again.content[1]).toEqual({ ...first.content[1], type: 'image' });
  expect(read).toHaveBeenCalledOnce();
});

test('any offset gives the text from there on, or a coded error', async () => {
  const { call } = await clientOf('2025-11-25');
  const { content } = await call('test_echo', { text: '港🌊 "boats"' });
  const { jobId } = bodyOf({ content });
  const property = fc.asyncProperty(fc.oneof(fc.nat(150), anyValue), async (offset) => {
    const { text, error } = bodyOf(await call('get_job', { jobId, offset }));
    if (Number.isSafeInteger(offset) && offset >= 0) expect(text).toBe(content[0].text.slice(offset));
    else expect(error.code).toBe('INVALID_REQUEST');
  });
  await fc.assert(property, runs(150));
});

test('structured content goes only to a client whose version has it', async () => {
  const answerOn = async (version) => (await clientOf(version)).call('test_echo', { text: 'ahoy' });
  expect((await answerOn('2025-03-26')).structuredContent).toBeUndefined();
  expect((await answerOn('2025-06-18')).structuredContent).toMatchObject({ result: 'ahoy' });
});

test('a long result is cut short behind its paths, and can be read whole in pieces', async () => {
  const cues = Array.from({ length: 2000 }, (_, index) => ({
    start: index,
    end: index + 1,
    text: '港🌊 "boats"',
  }));
  const action = async (ctx) => ({ cues, refs: [await ctx.media.put(sampleWav(1), 'audio/wav')] });
  const { call } = await clientOf('2025-11-25', { action });
  const answer = await call('test_run');
  const { jobId, result, shortened } = bodyOf(answer);
  expect(Buffer.byteLength(answer.content[0].text)).toBeLessThanOrEqual(20_000);
  expect(answer.content[0].text.slice(0, 120)).toContain('"saved":[{"path":"/out/');
  expect([result.refs.length, result.cues[0], shortened]).toEqual([
    1,
    cues[0],
    expect.stringContaining('offset'),
  ]);

  let whole = '';
  for (let offset = 0; offset !== undefined; ) {
    const piece = await call('get_job', { jobId, offset });
    expect(Buffer.byteLength(piece.content[0].text)).toBeLessThanOrEqual(20_000);
    whole += bodyOf(piece).text;
    offset = bodyOf(piece).nextOffset;
  }
  expect(JSON.parse(whole).result.cues).toEqual(cues);
});
