import { ignoredInputs, type MusicWire, type WireTask } from 'mediawire/sdk';
import { type Random, seededRandom } from './random.js';
import { checkLength, type Instrument, type Note, play, SAMPLE_RATE, wavResult } from './sound.js';

const BELL: Instrument = { harmonics: [1, 0.3, 0.1, 0.06], edge: 0.008, decay: 2.4 };
const HARP: Instrument = { harmonics: [1, 0.25], edge: 0.005, decay: 5 };
const PAD: Instrument = { harmonics: [1], edge: 0.35, decay: 0.2 };
const BASS: Instrument = { harmonics: [1, 0.4], edge: 0.02, decay: 1 };

/** By then the last note and its echoes have died away. */
const RING_BEATS = 6;

const MAJOR = [0, 2, 4, 5, 7, 9, 11];
const MINOR = [0, 2, 3, 5, 7, 8, 10];
/** The scale degree that each bar's chord stands on. */
const PROGRESSIONS = [
  [0, 5, 3, 4],
  [0, 3, 5, 4],
  [0, 2, 3, 4],
  [0, 4, 5, 3],
];
/** The beats of a bar on which the melody sounds. */
const RHYTHMS = [
  [0, 1, 2],
  [0, 1.5, 2, 3],
  [0, 1, 1.5, 2],
  [0, 2, 3, 3.5],
  [0, 0.5, 1, 2, 3],
];

interface Mood {
  sombre: boolean;
  lively: boolean;
}

function moodOf(prompt: string): Mood {
  return {
    sombre: /\b(sad|dark|night|dusk|storm|rain|winter|snow|lonely|myster|minor|battle)/i.test(prompt),
    lively: /\b(fast|battle|chase|dance|happy|upbeat|festival|adventure)/i.test(prompt),
  };
}

/** A melody over four repeating chords. It comes home to the key note in the last bar, unless it is a loop. */
function playTune(mood: Mood, seconds: number, random: Random, loop = false): Float32Array {
  const scale = mood.sombre ? MINOR : MAJOR;
  // Not rounded to a semitone, so that even tunes of one bar differ.
  const key = random.between(55, 62);
  const tempo = mood.lively ? random.between(120, 144) : random.between(76, 96);
  const bars = Math.max(1, Math.round((seconds * tempo) / 240));
  const beat = seconds / bars / 4;
  const progression = random.pick(PROGRESSIONS);
  const rhythms = [random.pick(RHYTHMS), random.pick(RHYTHMS)];
  const notes: Note[] = [];

  for (let bar = 0; bar < bars; bar++) {
    const add = (instrument: Instrument, degree: number, at: number, beats: number, volume: number): void => {
      const octave = Math.floor(degree / 7);
      const pitch = key + octave * 12 + (scale[degree - octave * 7] ?? 0);
      notes.push({ instrument, pitch, start: (bar * 4 + at) * beat, length: beats * beat, volume });
    };
    const isLast = bar === bars - 1 && !loop;
    const root = isLast ? 0 : (progression[bar % 4] ?? 0);
    add(BASS, root - 7, 0, 4, 0.2);
    for (const interval of [0, 2, 4]) add(PAD, root + interval, 0, 4.3, 0.045);
    for (const [index, interval] of [0, 2, 4, 7, 4, 2, 4, 2].slice(0, isLast ? 4 : 8).entries()) {
      add(HARP, root + interval, index / 2, 1, 0.08);
    }

    // Strong beats take a note of the chord, and the others step away from it.
    let degree = 7;
    for (const at of isLast ? [0] : (rhythms[bar % 2] ?? [])) {
      if (at % 2 !== 0) degree += random.pick([-1, 1]);
      else if (!isLast) degree = 7 + ((root + random.pick([0, 2, 4])) % 7);
      add(BELL, degree, at, isLast ? 4 : 1.5, 0.24);
    }
  }
  const samples = echoAndFade(play(notes, seconds + (loop ? RING_BEATS * beat : 0)), beat * 0.75);
  return loop ? wrapAround(samples, seconds) : samples;
}

/** What rings on after the end is heard over the start, as it would be if the tune were played twice. */
function wrapAround(samples: Float32Array, seconds: number): Float32Array {
  const loop = new Float32Array(Math.round(seconds * SAMPLE_RATE));
  samples.forEach((sample, at) => {
    loop[at % loop.length] = (loop[at % loop.length] ?? 0) + sample;
  });
  return loop;
}

function echoAndFade(samples: Float32Array, echoSeconds: number): Float32Array {
  const delay = Math.round(echoSeconds * SAMPLE_RATE);
  const fade = Math.min(SAMPLE_RATE, samples.length / 4);
  for (let at = 0; at < samples.length; at++) {
    const echoed = (samples[at] ?? 0) + (at < delay ? 0 : (samples[at - delay] ?? 0) * 0.25);
    samples[at] = echoed * Math.min(1, (samples.length - at) / fade);
  }
  return samples;
}

const DEFAULT_SECONDS = 16;
const MIN_SECONDS = 1;
const MAX_SECONDS = 300;
const POLLS = 3;

/** All that `poll` needs, because it may run in another process. A real wire keeps the provider's job id. */
interface Job {
  mood: Mood;
  seed: number;
  seconds: number;
  format?: string;
  loop?: boolean;
  polls: number;
}

function pending(job: Job): WireTask<Job> {
  return { task: job, percent: Math.round((100 * job.polls) / POLLS), retryAfterMs: 50 };
}

/** Placeholder music. It could answer at once, but acts as a provider with a queue to show task and `poll`. */
export const synth: MusicWire<Job> = {
  id: 'synth',
  placeholder: true,
  supports: ['seed', 'loop'],

  async compose(_config, params) {
    const { prompt, format, loop, durationSeconds: seconds = DEFAULT_SECONDS } = params;
    checkLength('Placeholder music', seconds, MIN_SECONDS, MAX_SECONDS);
    const seed = seededRandom(prompt, params.seed).between(0, 1);
    const job = { mood: moodOf(prompt), seed, seconds, format, loop, polls: 0 };
    return { ...pending(job), warnings: ignoredInputs(params, ['lyrics']) };
  },

  async poll(_config, job) {
    if (job.polls + 1 < POLLS) return pending({ ...job, polls: job.polls + 1 });
    return wavResult(playTune(job.mood, job.seconds, seededRandom(job.seed), job.loop), job.format);
  },
};
