import { audioTypeOf, BARE_PCM, bytesToDecide, claimedPcmFormat } from './audio-type.js';
import { readWavHeader, wavHeader } from './wav.js';

interface LiveChunk {
  mime: string;
  bytes: Uint8Array;
}

/** Turns a provider's stream into one that a listener can play. */
export interface LiveAudio {
  /** Undefined while the first bytes are too few to tell the type. Await each call before the next. */
  push(chunk: Uint8Array): Promise<LiveChunk | undefined>;
}

async function firstChunk(head: Buffer, claimedMime: string): Promise<LiveChunk> {
  const mime = await audioTypeOf(head, claimedMime);
  if (mime === BARE_PCM) {
    return { mime: 'audio/wav', bytes: Buffer.concat([wavHeader(claimedPcmFormat(claimedMime)), head]) };
  }
  const header = mime === 'audio/wav' ? readWavHeader(head) : undefined;
  if (header?.statedBytes !== 0) return { mime, bytes: head };
  // Players take a size of zero at its word, and stop.
  return { mime, bytes: Buffer.concat([wavHeader(header.format), head.subarray(header.start)]) };
}

export function openLiveAudio(claimedMime: string): LiveAudio {
  const held: Uint8Array[] = [];
  let heldBytes = 0;
  let neededBytes = 1;
  let mime: string | undefined;

  return {
    async push(chunk) {
      if (mime) return { mime, bytes: chunk };
      held.push(chunk);
      heldBytes += chunk.length;
      if (heldBytes < neededBytes) return undefined;
      const head = Buffer.concat(held);
      neededBytes = bytesToDecide(head, claimedMime);
      if (heldBytes < neededBytes) return undefined;
      const first = await firstChunk(head, claimedMime);
      mime = first.mime;
      return first;
    },
  };
}
