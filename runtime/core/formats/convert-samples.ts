import { chunksOf } from './byte-view.js';
import { invalidMedia } from './inspection.js';
import type { WavFormat, WavRun } from './wav.js';

/** Turns one sample's bytes into a level from -1 to 1, and back. */
export interface SampleCodec {
  bytes: number;
  read(samples: Buffer, at: number): number;
  write(samples: Buffer, at: number, level: number): void;
}

function integer(bytes: number): SampleCodec {
  const full = 2 ** (8 * bytes - 1);
  const scaled = (level: number): number =>
    Math.max(-full, Math.min(full - 1, Math.round(level * full) || 0));
  return {
    bytes,
    // Only 8-bit samples are unsigned.
    read: (from, at) => (bytes === 1 ? from.readUInt8(at) - full : from.readIntLE(at, bytes)) / full,
    write: (to, at, level) =>
      bytes === 1 ? to.writeUInt8(scaled(level) + full, at) : to.writeIntLE(scaled(level), at, bytes),
  };
}

/** Telephone audio (G.711): a sign bit, and a magnitude on a logarithmic scale. `mask` marks inverted bits. */
function companded(mask: number, magnitudeOf: (exponent: number, mantissa: number) => number): SampleCodec {
  const magnitudes = Array.from({ length: 128 }, (_, code) => magnitudeOf(code >> 4, code & 15) / 32_768);
  return {
    bytes: 1,
    read(from, at) {
      const code = from.readUInt8(at) ^ mask;
      return (magnitudes[code & 0x7f] ?? 0) * (code & 0x80 ? -1 : 1);
    },
    write(to, at, level) {
      const code = magnitudes.findLastIndex((magnitude) => magnitude <= Math.abs(level));
      to.writeUInt8((Math.max(0, code) | (level < 0 ? 0x80 : 0)) ^ mask, at);
    },
  };
}

const float: SampleCodec = {
  bytes: 4,
  read: (from, at) => from.readFloatLE(at),
  write: (to, at, level) => to.writeFloatLE(level, at),
};
const double: SampleCodec = {
  bytes: 8,
  read: (from, at) => from.readDoubleLE(at),
  write: (to, at, level) => to.writeDoubleLE(level, at),
};
const aLaw = (exponent: number, mantissa: number): number =>
  exponent ? (mantissa * 16 + 264) << (exponent - 1) : mantissa * 16 + 8;
const muLaw = (exponent: number, mantissa: number): number => ((mantissa * 8 + 132) << exponent) - 132;

/** By WAV encoding and bytes per sample. */
const CODECS = new Map<string, SampleCodec>([
  ...[1, 2, 3, 4].map((bytes): [string, SampleCodec] => [`1/${bytes}`, integer(bytes)]),
  ['3/4', float],
  ['3/8', double],
  ['6/1', companded(0xd5, aLaw)],
  ['7/1', companded(0xff, muLaw)],
]);

/** Undefined for samples that are compressed in blocks. */
export function sampleCodecOf({ encoding, blockBytes, channels }: WavFormat): SampleCodec | undefined {
  return CODECS.get(`${encoding}/${blockBytes / channels}`);
}

/** On each side of the resampling filter. More make it steeper, and slower. */
const ZERO_CROSSINGS = 12;
/** How finely a position between two samples is told apart. */
const PHASES = 256;
/** Of the lower rate's highest pitch. The rest is room for the filter to fall. */
const PASS_BAND = 0.92;
const BLOCK_FRAMES = 8192;
/** From 8 kHz mono to 192 kHz stereo. A header that asks for more is damaged. */
const MAX_GROWTH = 48;

const layoutOf = ({ rate, channels, bits, encoding, blockBytes }: WavFormat): string =>
  `${rate} Hz, ${channels} ch, ${bits}-bit encoding ${encoding}, ${blockBytes}-byte blocks`;

function codecsFor(from: WavFormat, to: WavFormat): [SampleCodec, SampleCodec] {
  const [decoder, encoder] = [sampleCodecOf(from), sampleCodecOf(to)];
  const apart = (a: number, b: number): number => Math.max(a / b, b / a);
  if (decoder && encoder && apart(from.rate, to.rate) * apart(from.channels, to.channels) <= MAX_GROWTH) {
    return [decoder, encoder];
  }
  const cause = `The parts of the audio cannot be joined: one is WAV (${layoutOf(to)}), another WAV (${layoutOf(from)})`;
  throw invalidMedia(cause, 'Ask for one format for all of them.');
}

/** A windowed sinc for each phase. `reach` source samples on each side go into one new sample. */
function lowPassFilter(step: number): { reach: number; weights: Float32Array[] } {
  if (step === 1) return { reach: 1, weights: [Float32Array.of(1, 0)] };
  const cutoff = PASS_BAND / Math.max(1, step);
  const reach = Math.ceil(ZERO_CROSSINGS / cutoff);
  const weights = Array.from({ length: PHASES + 1 }, (_, phase) =>
    Float32Array.from({ length: 2 * reach }, (_, tap) => {
      const angle = Math.PI * (tap - reach + 1 - phase / PHASES);
      const sinc = angle === 0 ? cutoff : Math.sin(angle * cutoff) / angle;
      return (sinc * (1 + Math.cos(angle / reach))) / 2;
    }),
  );
  return { reach, weights };
}

/** The levels that go to one of `channels` new channels, from frame `first` on. Outside the run is silence. */
function levelsFor(
  run: WavRun,
  decoder: SampleCodec,
  target: { channel: number; channels: number },
  first: number,
  count: number,
): Float32Array {
  const { blockBytes, channels } = run.format;
  const start = Math.max(0, first);
  const bytes = run.samples.subarray(start * blockBytes, (first + count) * blockBytes);
  const all = Array.from({ length: channels }, (_, channel) => channel);
  const sources =
    channels > target.channels
      ? all.filter((channel) => channel % target.channels === target.channel)
      : [target.channel % channels];
  const levels = new Float32Array(count);
  for (let frame = 0; frame * blockBytes < bytes.length; frame++) {
    let sum = 0;
    for (const channel of sources) sum += decoder.read(bytes, frame * blockBytes + channel * decoder.bytes);
    levels[start - first + frame] = sum / sources.length;
  }
  return levels;
}

/** How many bytes {@link convertSamples} gives. */
export function convertedBytes({ format, samples }: WavRun, to: WavFormat): number {
  if (layoutOf(format) !== layoutOf(to)) codecsFor(format, to);
  return Math.round(((samples.length / format.blockBytes) * to.rate) / format.rate) * to.blockBytes;
}

/** The same sound in another rate, number of channels or encoding, a block at a time. */
export function* convertSamples(run: WavRun, to: WavFormat): Iterable<Buffer> {
  if (layoutOf(run.format) === layoutOf(to)) return yield* chunksOf(run.samples);
  const [decoder, encoder] = codecsFor(run.format, to);
  const step = run.format.rate / to.rate;
  const { reach, weights } = lowPassFilter(step);
  const frames = convertedBytes(run, to) / to.blockBytes;
  for (let done = 0; done < frames; done += BLOCK_FRAMES) {
    const count = Math.min(BLOCK_FRAMES, frames - done);
    const block = Buffer.alloc(count * to.blockBytes);
    const origin = Math.floor(done * step);
    const needed = Math.ceil(count * step) + 2 * reach + 1;
    for (let channel = 0; channel < to.channels; channel++) {
      const levels = levelsFor(run, decoder, { channel, channels: to.channels }, origin - reach + 1, needed);
      for (let frame = 0; frame < count; frame++) {
        const position = (done + frame) * step - origin;
        const first = Math.floor(position);
        const taps = weights[Math.round((position - first) * PHASES)] ?? new Float32Array();
        let level = 0;
        for (let tap = 0; tap < taps.length; tap++) level += (taps[tap] ?? 0) * (levels[first + tap] ?? 0);
        encoder.write(block, frame * to.blockBytes + channel * encoder.bytes, level);
      }
    }
    yield block;
  }
}

/** Silence of about this length, in whole blocks. */
export function silentSamples(format: WavFormat, seconds: number): Buffer {
  const codec = sampleCodecOf(format);
  const zero = Buffer.alloc(codec?.bytes ?? 1);
  codec?.write(zero, 0, 0);
  const blocks = Math.round((seconds * format.bytesPerSecond) / format.blockBytes);
  return Buffer.alloc(blocks * format.blockBytes, zero);
}
