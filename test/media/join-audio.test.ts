import { describe, expect, it } from 'vitest';
import { checkMedia } from '../../runtime/formats/check-media.js';
import { canJoin, createAudioJoiner } from '../../runtime/formats/join-audio.js';
import { sampleMp3, sampleWav } from '../../runtime/testing/sample-media.js';
import { needs } from '../support/needs.js';
import { encoded, probe } from '../support/samples.js';

async function join(files: Uint8Array[]) {
  const joiner = createAudioJoiner();
  const parts = await Promise.all(files.map((file) => checkMedia('audio', file)));
  const live = Buffer.concat(parts.map((part) => joiner.add(part)));
  const partsMs = parts.reduce((sum, part) => sum + Number(part.measures.durationMs), 0);
  return { live, partsMs, ...joiner.finish() };
}

it('knows which formats can be joined', () => {
  const joinable = ['wav', 'MP3', 'pcm', 'mp3_44100_128', 'pcm_24000', 'audio/mpeg', 'audio/L16;rate=8000'];
  const others = ['opus', 'flac', 'aac', 'ulaw_8000', 'opus_48000_64', 'audio/ogg', ''];
  expect([...joinable, ...others].filter(canJoin)).toEqual(joinable);
});

describe.runIf(needs('ffmpeg', 'ffprobe'))('joining audio', () => {
  it('gives one WAV file, and a listener one open-ended header and then samples', async () => {
    const { bytes, mime, live } = await join([encoded('wav'), sampleWav(1, { seconds: 2 }), encoded('wav')]);
    expect([mime, probe(bytes).seconds]).toEqual(['audio/wav', 4]);
    expect(live.readUInt32LE(40)).toBe(0xffff_ffff);
    expect(live.subarray(44).equals(bytes.subarray(44))).toBe(true);
  });

  it.each([
    [44_100, 2],
    [48_000, 1],
    [24_000, 2],
    [8000, 1],
  ])('gives one MP3 of the true length from mixed bitrates at %i Hz, %i ch', async (rate, channels) => {
    const settings = ['-b:a 64k -write_id3v1 1 -metadata title=a', '-q:a 9', '-b:a 32k -write_xing 0'];
    const files = settings.map((args) =>
      encoded('mp3', { seconds: 3, rate, channels, args: args.split(' ') }),
    );
    const { bytes, mime, live, partsMs } = await join(files);
    expect(mime).toBe('audio/mpeg');
    expect(Math.abs(partsMs - 9000)).toBeLessThan(600);
    expect(probe(bytes).seconds).toBeCloseTo(partsMs / 1000, 1);
    expect((await checkMedia('audio', bytes)).measures.durationMs).toBeCloseTo(partsMs, -1);
    expect(['ID3', 'TAG', 'Xing', 'Info'].filter((tag) => live.includes(tag))).toEqual([]);
    expect(live.equals(bytes.subarray(-live.length))).toBe(true);
  });

  it.each([
    ['types', () => [sampleWav(), sampleMp3()]],
    ['WAV rates', () => [sampleWav(), sampleWav(1, { rate: 16_000 })]],
    ['WAV channels', () => [sampleWav(), encoded('wav', { channels: 2 })]],
    ['MP3 rates', () => [sampleMp3(), encoded('mp3')]],
    ['MP3 channels', () => [sampleMp3(), encoded('mp3', { rate: 48_000, channels: 2 })]],
    ['Ogg files', () => [encoded('ogg'), encoded('ogg')]],
  ])('refuses different %s', async (_, files) => {
    const refusal = { code: 'INVALID_MEDIA', message: expect.stringContaining('cannot be joined') };
    await expect(join(files())).rejects.toMatchObject(refusal);
  });
});
