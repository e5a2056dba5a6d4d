import { chunksOf, viewOf } from './byte-view.js';
import { invalidMedia } from './invalid-media.js';
import { type Mp3, readMp3, xingFrame } from './mp3.js';
import { readWav, type WavRun, wavHeader, writeWav } from './wav.js';

interface AudioFile {
  bytes: Uint8Array;
  mime: string;
}

/** Makes one file of several that `checkMedia` has passed, in the order in which they are added. */
export interface AudioJoiner {
  /** Returns what a live listener is sent for this part. */
  add(part: AudioFile): Uint8Array;
  finish(): AudioFile;
}

const REMEDY = 'Ask for "wav" or "mp3" with one sample rate, or shorten the text.';

export { canJoin } from './audio-joiner.js';

export function createAudioJoiner(): AudioJoiner {
  const wavs: WavRun[] = [];
  const mp3s: Mp3[] = [];
  let agreed: string | undefined;

  function agreeOn(layout: string): void {
    agreed ??= layout;
    if (layout === agreed) return;
    throw invalidMedia(
      `The parts of the audio cannot be joined: one is ${agreed}, another ${layout}`,
      REMEDY,
    );
  }

  function addWav(wav: WavRun): Uint8Array {
    const { rate, channels, bits, encoding, blockBytes } = wav.format;
    agreeOn(`WAV (${rate} Hz, ${channels} ch, ${bits}-bit encoding ${encoding}, ${blockBytes}-byte blocks)`);
    wavs.push(wav);
    // Always a copy: a listener may transfer or change what it is sent.
    return Buffer.concat(
      wavs.length === 1 ? [wavHeader(wav.format), ...chunksOf(wav.samples)] : [...chunksOf(wav.samples)],
    );
  }

  function addMp3(mp3: Mp3): Uint8Array {
    agreeOn(`MP3 (${mp3.first.rate} Hz, ${mp3.first.channels} ch)`);
    mp3s.push(mp3);
    return Buffer.concat(mp3.runs.flatMap((run) => [...chunksOf(run)]));
  }

  return {
    add({ bytes, mime }) {
      if (mime === 'audio/wav') return addWav(readWav(viewOf(bytes)).runs[0]);
      if (mime === 'audio/mpeg') return addMp3(readMp3(viewOf(bytes)));
      throw invalidMedia(`The provider sent ${mime}, whose parts cannot be joined`, REMEDY);
    },

    finish() {
      if (wavs[0]) {
        const runs = wavs.flatMap((wav) => [...chunksOf(wav.samples)]);
        return { bytes: writeWav(wavs[0].format, runs), mime: 'audio/wav' };
      }
      if (!mp3s[0]) throw invalidMedia('There is no audio to join');
      const runs = mp3s.flatMap((mp3) => mp3.runs).flatMap((run) => [...chunksOf(run)]);
      const seconds = mp3s.reduce((sum, mp3) => sum + mp3.seconds, 0);
      const frameLengths = mp3s.flatMap((mp3) => mp3.frameLengths);
      return {
        bytes: Buffer.concat([xingFrame({ first: mp3s[0].first, seconds, frameLengths }), ...runs]),
        mime: 'audio/mpeg',
      };
    },
  };
}
