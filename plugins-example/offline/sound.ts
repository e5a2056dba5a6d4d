import type { AudioWireResult } from 'mediawire/sdk';

export const SAMPLE_RATE = 22_050;

export interface Instrument {
  /** The strength of each harmonic, from the fundamental up. */
  harmonics: readonly number[];
  /** Seconds to reach full volume, and to fall silent at the end. */
  edge: number;
  /** How fast a held note dies away, per second. */
  decay: number;
}

export interface Note {
  instrument: Instrument;
  /** In seconds. */
  start: number;
  length: number;
  /** In semitones, as in MIDI: 69 is 440 Hz. */
  pitch: number;
  volume: number;
}

/** Mixes notes into samples. */
export function play(notes: Note[], seconds: number): Float32Array {
  const samples = new Float32Array(Math.ceil(seconds * SAMPLE_RATE));
  for (const { instrument, start, length, pitch, volume } of notes) {
    const { harmonics, edge, decay } = instrument;
    const step = (2 * Math.PI * 440 * 2 ** ((pitch - 69) / 12)) / SAMPLE_RATE;
    // Harmonics above half the sample rate would fold back as noise.
    const audible = harmonics.slice(0, Math.floor(Math.PI / step));
    const first = Math.round(start * SAMPLE_RATE);
    const count = Math.min(length * SAMPLE_RATE, samples.length - first);
    for (let at = 0; at < count; at++) {
      const time = at / SAMPLE_RATE;
      const envelope = Math.min(1, time / edge, (length - time) / edge) * Math.exp(-decay * time);
      const wave = audible.reduce(
        (sum, strength, index) => sum + strength * Math.sin(step * at * (index + 1)),
        0,
      );
      samples[first + at] = (samples[first + at] ?? 0) + wave * envelope * volume;
    }
  }
  return samples;
}

/** A wire's result: a mono 16-bit WAV file, with a warning if another format was asked for. */
export function wavResult(samples: Float32Array, format = 'wav'): AudioWireResult {
  const data = Buffer.alloc(44 + samples.length * 2);
  data.write('RIFF');
  data.writeUInt32LE(data.length - 8, 4);
  data.write('WAVEfmt ', 8);
  data.writeUInt32LE(16, 16); // length of the format fields
  data.writeUInt16LE(1, 20); // PCM
  data.writeUInt16LE(1, 22); // channels
  data.writeUInt32LE(SAMPLE_RATE, 24);
  data.writeUInt32LE(SAMPLE_RATE * 2, 28); // bytes per second
  data.writeUInt16LE(2, 32); // bytes per sample
  data.writeUInt16LE(16, 34); // bits per sample
  data.write('data', 36);
  data.writeUInt32LE(samples.length * 2, 40);
  // tanh rounds off loud peaks instead of clipping them.
  for (const [at, sample] of samples.entries()) data.writeInt16LE(Math.tanh(sample) * 32_767, 44 + at * 2);

  const warnings = format === 'wav' ? [] : [`The format "${format}" is not offered, so the file is WAV.`];
  return {
    audio: { data, mimeType: 'audio/wav' },
    warnings,
    usage: { seconds: samples.length / SAMPLE_RATE },
  };
}
