import { tagAt, WINDOW_BYTES } from './byte-view.js';
import { convertSamples } from './convert-samples.js';
import { audioTypeOf, BARE_PCM, bytesToDecide, claimedPcmFormat } from './inspect-audio.js';
import { damaged } from './inspection.js';
import { frameAt, promisedFrames, tagLength } from './mp3.js';
import {
  isMoreSound,
  isPlaceholderSize,
  LEAST_UNSTATED_BYTES,
  nextWavAt,
  readWavHeader,
  startsWav,
  WAV_SIGNATURE_BYTES,
  type WavFormat,
  wavHeader,
} from './wav.js';

/** Gives what a listener is sent for the provider's next bytes. */
type Relay = (chunk: Uint8Array) => Uint8Array;

/** Enough to tell a frame or a tag by. */
const HEADER_BYTES = 10;

/**
 * Passes on the frames that hold sound. A stream may be several files in a row, and a player that met the
 * first one's summary would stop at its end.
 */
function openLiveMp3(): Relay {
  let held = Buffer.alloc(0);
  let tagBytesLeft = 0;

  return (chunk) => {
    const bytes = Buffer.concat([held, chunk]);
    const sound: Buffer[] = [];
    let at = tagBytesLeft;
    while (at + HEADER_BYTES <= bytes.length) {
      const header = frameAt(bytes, at);
      if (!header) {
        at += tagLength(bytes, at) || 1;
        continue;
      }
      if (at + header.length > bytes.length) break;
      const frame = bytes.subarray(at, at + header.length);
      if (promisedFrames(frame, header) === undefined) sound.push(frame);
      at += header.length;
    }
    tagBytesLeft = Math.max(0, at - bytes.length);
    held = bytes.subarray(at);
    return Buffer.concat(sound);
  };
}

/** Room for cover art before the first sample. */
const MAX_HEADER_BYTES = 16 * WINDOW_BYTES;

/** Where this file's bytes may end: at the next file's signature, or at a partial match of one. */
function endOfFile(bytes: Buffer): number {
  const next = nextWavAt(bytes, 0);
  for (let at = Math.max(0, bytes.length - WAV_SIGNATURE_BYTES + 1); at < next; at++) {
    if ('RIFF'.startsWith(tagAt(bytes, at))) return at;
  }
  return next;
}

/**
 * Gives one open-ended header, and then samples alone. A stream may be several files in a row, and a player
 * that believed the first one's length would stop at its end.
 */
function openLiveWav(): Relay {
  let held: Buffer = Buffer.alloc(0);
  let told: WavFormat | undefined;
  /** The file being read. Past its stated samples come either more of them or tags. */
  let file: { format: WavFormat; statedLeft: number; padding: number; runsOn?: boolean } | undefined;

  function take(count: number): Buffer {
    const taken = held.subarray(0, count);
    held = held.subarray(count);
    return taken;
  }

  function startFile(): Buffer[] | undefined {
    const header = readWavHeader(held);
    if (!header && held.length > MAX_HEADER_BYTES) throw damaged('audio/wav');
    if (!header) return undefined;
    const { format, start, statedBytes } = header;
    take(start);
    file = isPlaceholderSize(statedBytes)
      ? { format, statedLeft: 0, padding: 0, runsOn: true }
      : { format, statedLeft: statedBytes, padding: statedBytes % 2 };
    if (told) return [];
    told = format;
    return [wavHeader(format)];
  }

  /** Undefined when more bytes are needed. */
  function advance(): Buffer[] | undefined {
    if (!file || !told) return startFile();
    const { format, statedLeft } = file;
    const isStated = statedLeft >= format.blockBytes;
    if (!isStated && startsWav(held, 0)) return startFile();
    const end = isStated ? Math.min(statedLeft, held.length) : endOfFile(held);
    const isAtNextFile = !isStated && startsWav(held, end);
    if (!isStated && file.runsOn === undefined) {
      if (end < LEAST_UNSTATED_BYTES && !isAtNextFile) return undefined;
      file.runsOn = isMoreSound(held.subarray(0, end), file.padding, Infinity);
    }
    const wholeBytes = end - (end % format.blockBytes);
    const samples = take(isAtNextFile ? end : wholeBytes).subarray(0, wholeBytes);
    if (wholeBytes === 0 && !isAtNextFile) return undefined;
    if (isStated) file.statedLeft -= wholeBytes;
    return isStated || file.runsOn ? [...convertSamples({ format, samples }, told)] : [];
  }

  return (chunk) => {
    held = Buffer.concat([held, chunk]);
    const heard: Buffer[][] = [];
    for (let next = advance(); next; next = advance()) heard.push(next);
    return Buffer.concat(heard.flat());
  };
}

function openLivePcm(claimedMime: string): Relay {
  const unsent = [wavHeader(claimedPcmFormat(claimedMime))];
  return (chunk) => (unsent.length > 0 ? Buffer.concat([...unsent.splice(0), chunk]) : chunk);
}

function relayFor(type: string, claimedMime: string): { mime: string; relay: Relay } {
  if (type === BARE_PCM) return { mime: 'audio/wav', relay: openLivePcm(claimedMime) };
  if (type === 'audio/wav') return { mime: type, relay: openLiveWav() };
  return { mime: type, relay: type === 'audio/mpeg' ? openLiveMp3() : (chunk) => chunk };
}

interface LiveAudio {
  /** Undefined while there is nothing new to hear. Await each call before the next. */
  push(chunk: Uint8Array): Promise<{ mime: string; bytes: Uint8Array } | undefined>;
}

/** Turns a provider's stream into one that a listener can play to its end. */
export function openLiveAudio(claimedMime: string): LiveAudio {
  const held: Uint8Array[] = [];
  let heldBytes = 0;
  let neededBytes = 1;
  let output: ReturnType<typeof relayFor> | undefined;

  return {
    async push(chunk) {
      let arrived = chunk;
      if (!output) {
        held.push(chunk);
        heldBytes += chunk.length;
        if (heldBytes < neededBytes) return undefined;
        const head = Buffer.concat(held);
        neededBytes = bytesToDecide(head, claimedMime);
        if (heldBytes < neededBytes) return undefined;
        output = relayFor(await audioTypeOf(head, claimedMime), claimedMime);
        arrived = head;
      }
      const bytes = output.relay(arrived);
      return bytes.length > 0 ? { mime: output.mime, bytes } : undefined;
    },
  };
}
