import { sampleMp3, sampleWav } from 'mediawire/testing';
import { describe, expect, it } from 'vitest';
import { needs } from '../support/needs.js';
import { failure, rig } from '../support/rig.js';
import { encoded } from '../support/samples.js';

const BYTES_PER_SECOND = 48_000;

/** A tone that differs from part to part, with half a second of silence around each of the given times. */
function talk(seconds: number, pauses: number[]) {
  const header = Buffer.from(sampleWav(0, { seconds: 1 }).subarray(0, 44));
  const samples = Buffer.alloc(
    seconds * BYTES_PER_SECOND,
    Buffer.from(sampleWav(1, { seconds: 0.997 }).subarray(44)),
  );
  for (const at of pauses) samples.fill(0, (at - 0.25) * BYTES_PER_SECOND, (at + 0.25) * BYTES_PER_SECOND);
  header.writeUInt32LE(36 + samples.length, 4);
  header.writeUInt32LE(samples.length, 40);
  return { data: Buffer.concat([header, samples]), mimeType: 'audio/wav' };
}

const sizesSent = ({ requests }) => requests.map(({ body }) => body.file.size);
const tenSeconds = `maxUploadBytes = ${10 * BYTES_PER_SECOND}`;

it("sends 26 MB to OpenAI's model in two parts, cut at the pause, with times from the start", async () => {
  const { ctx, provider } = await rig();
  const { text, segments } = await ctx.speech.transcribe({ audio: talk(550, [505]) });
  expect(sizesSent(provider)).toHaveLength(2);
  expect(Math.max(...sizesSent(provider))).toBeLessThanOrEqual(25_000_000);
  expect(text).toBe('This is a mock transcript. This is a mock transcript.');
  expect(segments).toMatchObject([
    { start: 0, end: 2 },
    { start: expect.closeTo(505, 0), end: expect.closeTo(507, 0) },
  ]);
});

it('pays once for each part, across a failure and a restart', async () => {
  const { ctx, provider, restart } = await rig({ slot: tenSeconds });
  const audio = talk(24, [8, 17]);
  provider.misbehave('submit', 'bad-key');
  expect(await failure(ctx.speech.transcribe({ audio }))).toMatchObject({ code: 'PROVIDER_REFUSED' });
  const first = await ctx.speech.transcribe({ audio });
  expect(first.segments.map(({ start }) => Math.round(start))).toEqual([0, 8, 17]);
  expect(await (await restart()).ctx.speech.transcribe({ audio })).toEqual({ ...first, cached: true });
  expect(provider.charges).toBe(3);
});

it('cuts an MP3 that the session holds', async () => {
  const { ctx, provider } = await rig({ slot: 'maxUploadBytes = 80000' });
  const audio = await ctx.media.put(sampleMp3(1, { seconds: 15 }), 'audio/mpeg');
  expect((await ctx.speech.transcribe({ audio })).segments).toHaveLength(2);
  expect(Math.max(...sizesSent(provider))).toBeLessThanOrEqual(80_000);
});

it("refuses to join the provider's own subtitles, whose times would start again", async () => {
  const { ctx, provider } = await rig({ slot: tenSeconds });
  const request = { audio: talk(12, [8]), providerOptions: { response_format: 'srt' } };
  const error = await failure(ctx.speech.transcribe(request));
  expect(error).toMatchObject({ code: 'TOO_LARGE', message: expect.stringContaining('verbose_json') });
  expect(provider.requests).toEqual([]);
});

describe.runIf(needs('ffmpeg'))('a format that cannot be cut', () => {
  it('is refused before it is uploaded, with what to do', async () => {
    const { ctx, provider } = await rig({ slot: 'maxUploadBytes = 2000' });
    const error = await failure(
      ctx.speech.transcribe({ audio: { data: encoded('m4a'), mimeType: 'audio/mp4' } }),
    );
    expect(error).toMatchObject({ code: 'TOO_LARGE', message: expect.stringContaining('ffmpeg -i') });
    expect(provider.requests).toEqual([]);
  });
});
