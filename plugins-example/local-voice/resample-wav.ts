import { MediaError } from 'mediawire/sdk';

const MAX_SECONDS = 3600;
const EXTENSIBLE = 0xfffe;

/** By format tag (1 is integer, 3 is float) and bits. Each gives a sample from -1 to 1. */
const SAMPLE_READERS: Partial<Record<string, (data: Buffer, at: number) => number>> = {
  '1/8': (data, at) => data.readUInt8(at) / 128 - 1,
  '1/16': (data, at) => data.readInt16LE(at) / 2 ** 15,
  '1/24': (data, at) => data.readIntLE(at, 3) / 2 ** 23,
  '1/32': (data, at) => data.readInt32LE(at) / 2 ** 31,
  '3/32': (data, at) => data.readFloatLE(at),
  '3/64': (data, at) => data.readDoubleLE(at),
};

interface Recording {
  rate: number;
  frames: number;
  /** The channels' mean at one frame. */
  at(frame: number): number;
}

function refusal(cause: string): MediaError {
  const remedy = 'pocketsphinx needs a PCM WAV file: convert it, as in "ffmpeg -i input output.wav".';
  return new MediaError('INVALID_REQUEST', `The audio ${cause}. ${remedy}`);
}

function findChunk(file: Buffer, name: string): Buffer | undefined {
  for (let at = 12; at + 8 <= file.length; ) {
    const length = file.readUInt32LE(at + 4);
    if (file.toString('latin1', at, at + 4) === name) return file.subarray(at + 8, at + 8 + length);
    at += 8 + length + (length % 2);
  }
  return undefined;
}

function readWav(file: Buffer): Recording {
  if (!/^RIFF.{4}WAVE/s.test(file.toString('latin1', 0, 12))) throw refusal('is not a WAV file');
  const format = findChunk(file, 'fmt ');
  const data = findChunk(file, 'data');
  if (!format || format.length < 16 || !data) throw refusal('is a damaged WAV file');

  const isExtensible = format.readUInt16LE(0) === EXTENSIBLE && format.length >= 26;
  const channels = format.readUInt16LE(2);
  const rate = format.readUInt32LE(4);
  const bits = format.readUInt16LE(14);
  const read = SAMPLE_READERS[`${format.readUInt16LE(isExtensible ? 24 : 0)}/${bits}`];
  if (!read) throw refusal('is a compressed WAV file');
  if (channels === 0 || rate === 0) throw refusal('is a damaged WAV file');

  const frames = Math.floor(data.length / (channels * (bits / 8)));
  const at = (frame: number): number => {
    const first = Math.min(frame, frames - 1) * channels;
    let sum = 0;
    for (let index = first; index < first + channels; index++) sum += read(data, index * (bits / 8));
    return sum / channels;
  };
  return { rate, frames, at };
}

/** The mean over a window, which also keeps tones above the new rate from folding back as noise. */
function meanOver(recording: Recording, start: number, width: number): number {
  const end = start + width;
  let sum = 0;
  for (let frame = Math.floor(start); frame < end; frame++) {
    sum += recording.at(frame) * (Math.min(frame + 1, end) - Math.max(frame, start));
  }
  return sum / width;
}

/** Turns any PCM WAV file into bare mono 16-bit samples at `rate`. */
export function resampleWav(file: Uint8Array, rate: number): Buffer {
  const recording = readWav(Buffer.from(file.buffer, file.byteOffset, file.length));
  if (recording.frames / recording.rate > MAX_SECONDS) {
    throw new MediaError('TOO_LARGE', `The audio lasts over ${MAX_SECONDS} seconds. Transcribe it in parts.`);
  }
  const step = recording.rate / rate;
  const count = Math.floor(recording.frames / step);
  const samples = Buffer.alloc(count * 2);
  for (let index = 0; index < count; index++) {
    const sample = Math.round(meanOver(recording, index * step, Math.max(1, step)) * 2 ** 15);
    samples.writeInt16LE(Math.max(-32_768, Math.min(32_767, sample)), index * 2);
  }
  return samples;
}
