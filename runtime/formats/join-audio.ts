import { BARE_PCM } from './audio-type.js';
import { viewOf } from './byte-view.js';
import { invalidMedia } from './invalid-media.js';
import { canonicalMime } from './mime.js';
import { type Mp3, readMp3, writeMp3 } from './mp3.js';
import { readWav, type Wav, wavHeader, writeWav } from './wav.js';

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

/** Whether audio of this format can be joined. Takes a name such as `mp3_44100_128`, or a MIME type. */
export function canJoin(formatOrMime: string): boolean {
  const name = canonicalMime(formatOrMime);
  return ['audio/wav', 'audio/mpeg', BARE_PCM].includes(name) || /^(wav|mp3|pcm|pcm16)(_\d+)*$/.test(name);
}

export function createAudioJoiner(): AudioJoiner {
  const wavs: Wav[] = [];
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

  function addWav(wav: Wav): Uint8Array {
    const { rate, channels, bits, encoding, blockBytes } = wav.format;
    agreeOn(`WAV (${rate} Hz, ${channels} ch, ${bits}-bit encoding ${encoding}, ${blockBytes}-byte blocks)`);
    wavs.push(wav);
    // Always a copy: a listener may transfer or change what it is sent.
    return Buffer.concat(wavs.length === 1 ? [wavHeader(wav.format), wav.samples] : [wav.samples]);
  }

  function addMp3(mp3: Mp3): Uint8Array {
    agreeOn(`MP3 (${mp3.first.rate} Hz, ${mp3.first.channels} ch)`);
    mp3s.push(mp3);
    return Buffer.concat(mp3.runs);
  }

  return {
    add({ bytes, mime }) {
      if (mime === 'audio/wav') return addWav(readWav(viewOf(bytes)));
      if (mime === 'audio/mpeg') return addMp3(readMp3(viewOf(bytes)));
      throw invalidMedia(`The provider sent ${mime}, whose parts cannot be joined`, REMEDY);
    },

    finish() {
      if (wavs[0]) {
        const runs = wavs.map((wav) => wav.samples);
        return { bytes: writeWav(wavs[0].format, runs), mime: 'audio/wav' };
      }
      if (!mp3s[0]) throw invalidMedia('There is no audio to join');
      const runs = mp3s.flatMap((mp3) => mp3.runs);
      const frameLengths = mp3s.flatMap((mp3) => mp3.frameLengths);
      return { bytes: writeMp3({ first: mp3s[0].first, runs, frameLengths }), mime: 'audio/mpeg' };
    },
  };
}
