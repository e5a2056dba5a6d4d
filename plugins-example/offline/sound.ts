import { type AudioWireResult, MediaError } from 'mediawire/sdk';

export const SAMPLE_RATE = 22_050;
const TABLE_LENGTH = 1024;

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

/** One period of a tone. Looking samples up in it is far cheaper than summing sines for each. */
function waveTable(harmonics: readonly number[], hertz: number): Float32Array {
  // Harmonics above half the sample rate would fold back as noise.
  const audible = harmonics.slice(0, Math.floor(SAMPLE_RATE / 2 / hertz));
  return new Float32Array(TABLE_LENGTH).map((_zero, at) => {
    const angle = (2 * Math.PI * at) / TABLE_LENGTH;
    return audible.reduce((sum, strength, index) => sum + strength * Math.sin(angle * (index + 1)), 0);
  });
}

function addNote(samples: Float32Array, { instrument, start, length, pitch, volume }: Note): void {
  const hertz = 440 * 2 ** ((pitch - 69) / 12);
  const table = waveTable(instrument.harmonics, hertz);
  const step = (hertz * TABLE_LENGTH) / SAMPLE_RATE;
  const edge = instrument.edge * SAMPLE_RATE;
  const fading = Math.exp(-instrument.decay / SAMPLE_RATE);
  const first = Math.round(start * SAMPLE_RATE);
  const count = Math.min(length * SAMPLE_RATE, samples.length - first);
  for (let at = 0, level = volume; at < count; at++, level *= fading) {
    const wave = table[Math.floor(at * step) % TABLE_LENGTH] ?? 0;
    samples[first + at] =
      (samples[first + at] ?? 0) + wave * level * Math.min(1, Math.min(at, count - at) / edge);
  }
}

/** Mixes notes into samples. */
export function play(notes: Note[], seconds: number): Float32Array {
  const samples = new Float32Array(Math.ceil(seconds * SAMPLE_RATE));
  for (const note of notes) addNote(samples, note);
  return samples;
}

export function checkLength(what: string, seconds: number, min: number, max: number): void {
  if (seconds >= min && seconds <= max) return;
  throw new MediaError(
    'INVALID_REQUEST',
    `${what} cannot last ${seconds} seconds. Ask for ${min} to ${max}.`,
  );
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
  for (let at = 0; at < samples.length; at++)
    data.writeInt16LE(Math.tanh(samples[at] ?? 0) * 32_767, 44 + at * 2);

  const warnings = format === 'wav' ? [] : [`The format "${format}" is not offered, so the file is WAV.`];
  return {
    audio: { data, mimeType: 'audio/wav' },
    warnings,
    usage: { seconds: samples.length / SAMPLE_RATE },
  };
}
