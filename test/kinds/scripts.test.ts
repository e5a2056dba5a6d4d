import { createTestHost, sampleWav } from 'mediawire/testing';
import { describe, expect, it, onTestFinished } from 'vitest';
import { builtInWires } from '../../wires/built-in.js';
import { backends } from '../support/backends.js';
import { oneSlot } from '../support/one-slot.js';
import { failure, idsOf, rig, thirdParty } from '../support/rig.js';
import { chapter, SPEECH_WIRES, speechRig } from './speech-wires.js';

const script = [
  { voice: 'Mara', text: 'Who goes there?', pauseMs: 480 },
  { voice: 'Tom', text: 'Only the tide.' },
  { voice: 'Mara', text: 'Then let it in.' },
];
const textsOf = (items: { text: string }[]) => items.map(({ text }) => text);

it('covers every built-in speech wire', () => {
  expect(builtInWires.speech.map(({ id }) => id)).toEqual(Object.keys(SPEECH_WIRES));
});

it.each(Object.keys(SPEECH_WIRES))('on %s, a script is one clip, and an edit buys one line', async (wire) => {
  const { ctx, charged } = await speechRig(wire);
  const { refs, cues } = await ctx.speech.generate({ script });
  expect(textsOf(charged()).sort()).toEqual(textsOf(script).sort());
  expect(cues).toMatchObject(script.map(({ voice, text }) => ({ voice, text })));
  // Each mock speaks for a quarter second.
  const times = [0, 0.25, 0.73, 0.98, 0.98, 1.23].map((seconds) => expect.closeTo(seconds, 1));
  expect(cues.flatMap(({ start, end }) => [start, end])).toEqual(times);
  expect(refs).toMatchObject([{ meta: { durationMs: expect.closeTo(cues[2].end * 1000, -1) } }]);

  expect(await ctx.speech.generate({ script })).toMatchObject({ cached: true, refs, cues });
  const edited = script.with(1, { voice: 'Tom', text: 'Only the wind.' });
  expect(textsOf((await ctx.speech.generate({ script: edited })).cues)).toEqual(textsOf(edited));
  expect(textsOf(charged())).toEqual(['Only the wind.']);
});

it('buys nothing for a new order or pause, or for a line said alone, and one line for a new voice', async () => {
  const { ctx, charged } = await speechRig('openai-speech', { voices: { mara: 'nova', tom: 'onyx' } });
  await ctx.speech.generate({ script });
  expect(
    charged()
      .map(({ body }) => body.voice)
      .sort(),
  ).toEqual(['nova', 'nova', 'onyx']);

  const moved = await ctx.speech.generate({
    script: script.toReversed().map((line) => ({ ...line, pauseMs: 96 })),
  });
  expect(moved).toMatchObject({
    cached: true,
    cues: script.toReversed().map(({ text, voice }) => ({ text, voice })),
  });
  await ctx.speech.generate({ text: 'Only the tide.', voice: 'Tom' });
  expect(charged()).toEqual([]);

  await ctx.speech.generate({ script: script.with(1, { ...script[1], voice: 'Mara' }) });
  expect(charged()).toMatchObject([{ text: 'Only the tide.', body: { voice: 'nova' } }]);
});

describe.each([
  ...backends.map((backend) => ({ name: backend.name, options: { backend } })),
  { name: "someone else's store", options: { wrap: thirdParty } },
])('on $name', ({ options }) => {
  it('a hit after a restart has the same cues', async () => {
    const { ctx, provider, restart } = await rig(options);
    const { cues } = await ctx.speech.generate({ script });
    expect(cues).toHaveLength(3);
    expect(await (await restart()).ctx.speech.generate({ script })).toMatchObject({ cached: true, cues });
    expect(provider.charges).toBe(3);
  });
});

it('gives one cue to a line that needs several requests, and pays once for a line said twice', async () => {
  const { ctx, charged } = await speechRig('openai-speech', { maxTextLength: 20 });
  const lines = [{ text: 'Aye.' }, { text: 'The boats are home. The lamps are lit.' }, { text: 'Aye.' }];
  const { cues } = await ctx.speech.generate({ script: lines, format: 'wav' });
  expect(cues).toEqual([
    { start: 0, end: 0.25, text: 'Aye.' },
    { start: 0.25, end: 0.75, text: lines[1].text },
    { start: 0.75, end: 1, text: 'Aye.' },
  ]);
  expect(charged()).toHaveLength(3);
});

it('pays only for the line that failed, when it is asked again', async () => {
  const { ctx, provider } = await rig();
  provider.misbehave('submit', 'bad-key');
  expect(await failure(ctx.speech.generate({ script }))).toMatchObject({ code: 'PROVIDER_REFUSED' });
  expect((await ctx.speech.generate({ script })).cues).toHaveLength(3);
  expect(script.map(({ text }) => provider.chargesFor(text))).toEqual([1, 1, 1]);
});

it.each([
  [{ script: [] }, 'script'],
  [{ script: [{ text: 'A' }, { text: ' ' }] }, 'must not be empty'],
  [{ script, text: 'A' }, 'together with "text"'],
  [{ script, format: 'opus' }, 'cannot be joined'],
])('refuses %j before paying', async (request, cause) => {
  const { ctx, provider } = await rig();
  const error = await failure(ctx.speech.generate(request));
  expect(error).toMatchObject({ code: 'INVALID_REQUEST', message: expect.stringContaining(cause) });
  expect(provider.requests).toEqual([]);
});

describe('timestamps', () => {
  it("are ElevenLabs' own, counted from the start of a script, with each word's voice", async () => {
    const { ctx, charged } = await speechRig('elevenlabs-speech', { defaults: { format: 'wav' } });
    const request = { script: script.slice(0, 2), timestamps: true };
    const { cues, warnings } = await ctx.speech.generate(request);
    expect([textsOf(cues).join(' '), warnings]).toEqual(['Who goes there? Only the tide.', []]);
    expect(cues.slice(2, 4)).toEqual([
      { start: 0.09, end: 0.15, text: 'there?', voice: 'Mara' },
      { start: 0.73, end: 0.77, text: 'Only', voice: 'Tom' },
    ]);
    expect(await ctx.speech.generate(request)).toMatchObject({ cached: true, cues });
    expect(charged()).toHaveLength(2);
  });

  it("are the parts' boundaries elsewhere, with a warning, and cost nothing more", async () => {
    const { ctx, charged } = await speechRig('openai-speech', { maxTextLength: 20 });
    const request = { text: 'The boats are home. The lamps are lit.', format: 'wav' };
    const plain = await ctx.speech.generate(request);
    const timed = await ctx.speech.generate({ ...request, timestamps: true });
    expect([plain.cues, plain.warnings, idsOf(timed)]).toEqual([undefined, [], idsOf(plain)]);
    expect(timed.cues).toEqual([
      { start: 0, end: 0.25, text: 'The boats are home.' },
      { start: 0.25, end: 0.5, text: 'The lamps are lit.' },
    ]);
    expect(timed.warnings).toEqual([expect.stringContaining('no timings of its own')]);
    expect(charged()).toHaveLength(2);
  });

  it('leave out no words where the provider timed only some lines', async () => {
    const patchy = {
      id: 'patchy',
      supports: ['timestamps'],
      synthesize: async (_, { text }) => ({
        audio: { data: sampleWav(text), mimeType: 'audio/wav' },
        cues: text === 'Aye.' ? [{ start: 0.1, end: 0.2, text }] : undefined,
      }),
    };
    const { ctx } = await oneSlot('speech', 'patchy', {}, { wires: { speech: [patchy] } });
    const lines = ['Ready now?', 'Aye.', 'Then go.'].map((text) => ({ text }));
    expect(await ctx.speech.generate({ script: lines, timestamps: true })).toMatchObject({
      cues: [
        { start: 0, end: 0.25, text: 'Ready now?' },
        { start: 0.35, end: 0.45, text: 'Aye.' },
        { start: 0.5, end: 0.75, text: 'Then go.' },
      ],
      warnings: [expect.stringContaining('did not time')],
    });
  });
});

describe("Gemini's own two-speaker request", () => {
  const speakerVoiceConfigs = ['Mara', 'Tom'].map((speaker) => ({
    speaker,
    voiceConfig: { prebuiltVoiceConfig: { voiceName: 'Kore' } },
  }));
  const providerOptions = {
    generationConfig: { speechConfig: { multiSpeakerVoiceConfig: { speakerVoiceConfigs } } },
  };
  const speakersOf = ({ body }) => body.contents[0].parts.map(({ speechMetadata }) => speechMetadata.speaker);

  it('is one charge, with a part for each turn', async () => {
    const { ctx, charged } = await speechRig('gemini-speech');
    await ctx.speech.generate({ text: 'Mara: Who goes there?\nTom: Only the tide.', providerOptions });
    expect(charged().map(speakersOf)).toEqual([['Mara', 'Tom']]);
  });

  it('keeps the speaker of a long turn that is cut', async () => {
    const { ctx, charged } = await speechRig('gemini-speech');
    const turn = (length: number) => chapter(length).replaceAll('\n\n', ' ');
    const text = `Mara: ${turn(2200).replaceAll('ship', 'raft')}\nTom: ${turn(2200)}`;
    expect((await ctx.speech.generate({ text, providerOptions })).warnings).toEqual([]);
    const parts = charged().flatMap(({ body }) => body.contents[0].parts);
    expect(parts.length).toBeGreaterThan(6);
    for (const { text, speechMetadata } of parts)
      expect(speechMetadata.speaker).toBe(text.includes('raft') ? 'Mara' : 'Tom');
  });
});

it('gives a script its cues on the fake wire of a test host', async () => {
  const host = await createTestHost();
  onTestFinished(host.close);
  const { result } = await host.ctx.speech.stream({ script });
  expect(textsOf((await result).cues)).toEqual(textsOf(script));
  expect(host.submits).toMatchObject({ speech: 3, total: 3 });
});
