import { chunksOf, viewOf } from './byte-view.js';
import { type SpooledMedia, spooled } from './check-media.js';
import { convertSamples, silentSamples } from './convert-samples.js';
import { BARE_PCM } from './inspect-audio.js';
import { durationOf, invalidMedia } from './inspection.js';
import { canonicalMime } from './mime.js';
import { type FrameHeader, readMp3, silentFrame, xingFrame } from './mp3.js';
import { openScratchFile } from './scratch-file.js';
import { readWav, type WavFormat, wavHeader } from './wav.js';

interface Clip {
  bytes: Uint8Array;
  mime: string;
}

/** The joined sound in one format. It keeps count of the bytes that it gives. */
interface Track {
  mime: string;
  seconds(): number;
  sound(clip: Buffer): Buffer[];
  silence(seconds: number): Buffer;
  /** For a stream whose length is not known. */
  liveHeader: Buffer;
  /** For all that has been given so far. Its size never changes. */
  header(): Buffer;
  trailer(): Buffer;
}

const REMEDY = 'Ask for "wav", or for "mp3" with one sample rate, or shorten the text.';
const NOTHING = Buffer.alloc(0);

/** Whether audio of this format can be joined. Takes a name such as `mp3_44100_128`, or a MIME type. */
export function canJoin(formatOrMime: string): boolean {
  const name = canonicalMime(formatOrMime);
  return ['audio/wav', 'audio/mpeg', BARE_PCM].includes(name) || /^(wav|mp3|pcm|pcm16)(_\d+)*$/.test(name);
}

function differs(one: string, another: string): never {
  throw invalidMedia(`The parts of the audio cannot be joined: one is ${one}, another ${another}`, REMEDY);
}

/** Later clips are converted to the first one's format, which a listener has already been told. */
function wavTrack(format: WavFormat): Track {
  let size = 0;
  const counted = (samples: Buffer): Buffer => {
    size += samples.length;
    return samples;
  };
  return {
    mime: 'audio/wav',
    seconds: () => size / format.bytesPerSecond,
    sound: (clip) =>
      readWav(clip)
        .runs.flatMap((run) => [...convertSamples(run, format)])
        .map(counted),
    silence: (seconds) => counted(silentSamples(format, seconds)),
    liveHeader: wavHeader(format),
    header: () => wavHeader(format, size),
    trailer: () => Buffer.alloc(size % 2),
  };
}

function mp3Track(first: FrameHeader): Track {
  const layoutOf = ({ rate, channels }: FrameHeader): string => `MP3 (${rate} Hz, ${channels} ch)`;
  const frameLengths: number[] = [];
  const seconds = (): number => (frameLengths.length * first.samples) / first.rate;
  return {
    mime: 'audio/mpeg',
    seconds,
    sound(clip) {
      const mp3 = readMp3(clip);
      if (layoutOf(mp3.first) !== layoutOf(first)) differs(layoutOf(first), layoutOf(mp3.first));
      for (const length of mp3.frameLengths) frameLengths.push(length);
      return mp3.runs.flatMap((run) => [...chunksOf(run)]);
    },
    silence(length) {
      const frame = silentFrame(first);
      const count = Math.round((length * first.rate) / first.samples);
      for (let added = 0; added < count; added++) frameLengths.push(frame.length);
      return Buffer.alloc(count * frame.length, frame);
    },
    liveHeader: NOTHING,
    header: () => xingFrame({ first, frameLengths, seconds: seconds() }),
    trailer: () => NOTHING,
  };
}

function trackFor({ bytes, mime }: Clip): Track {
  if (mime === 'audio/wav') return wavTrack(readWav(viewOf(bytes)).runs[0].format);
  if (mime === 'audio/mpeg') return mp3Track(readMp3(viewOf(bytes)).first);
  throw invalidMedia(`The provider sent ${mime}, whose parts cannot be joined`, REMEDY);
}

interface AudioJoiner {
  /**
   * Adds a clip, and then its pause. `live` is what a listener hears next. `start` and `end` are the clip's
   * own, in seconds. Await each call before the next.
   */
  add(clip: Clip, options?: { pauseMs?: number }): Promise<{ live: Uint8Array; start: number; end: number }>;
  /** The result and the joiner share one file, which disposing of either removes. */
  finish(): Promise<SpooledMedia>;
  dispose(): Promise<void>;
}

/** Makes one file of WAV clips, or of MP3 clips, that `checkMedia` has passed. It holds one at a time. */
export function openAudioJoiner(): AudioJoiner {
  const scratch = openScratchFile();
  let track: Track | undefined;

  return {
    async add(clip, { pauseMs = 0 } = {}) {
      const isFirst = !track;
      track ??= trackFor(clip);
      if (clip.mime !== track.mime) differs(track.mime, clip.mime);
      if (isFirst) await scratch.write(track.header());
      const start = track.seconds();
      const sound = track.sound(viewOf(clip.bytes));
      const end = track.seconds();
      const lead = isFirst ? track.liveHeader : NOTHING;
      // Always a copy: a listener may transfer or change what it is sent.
      const live = Buffer.concat([lead, ...sound, track.silence(pauseMs / 1000)]);
      await scratch.write(live.subarray(lead.length));
      return { live, start, end };
    },
    async finish() {
      if (!track) throw invalidMedia('There is no audio to join');
      await scratch.write(track.trailer());
      await scratch.write(track.header(), 0);
      return spooled(scratch, { mime: track.mime, measures: durationOf(track.seconds()) });
    },
    dispose: scratch.dispose,
  };
}
