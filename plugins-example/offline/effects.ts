import type { SoundWire } from 'mediawire/sdk';
import { noise, type Random, seededRandom } from './random.js';
import { checkLength, SAMPLE_RATE, wavResult } from './sound.js';

interface Effect {
  /** Its length, where the request names none. */
  seconds: number;
  /** It goes on, as rain does, and is not one event. */
  isSteady?: true;
  /** Gives a function that is asked for each sample in turn, with its time in seconds. */
  start(random: Random, seconds: number): (time: number) => number;
}

/** Noise with little above the given frequency. */
function hiss(random: Random): (hertz: number) => number {
  let level = 0;
  return (hertz) => {
    level += (random.between(-1, 1) - level) * Math.min(1, (2 * Math.PI * hertz) / SAMPLE_RATE);
    return level;
  };
}

/** A sine whose pitch can glide. Each has its own tuning, so that two prompts never sound quite alike. */
function tone(random: Random): (hertz: number) => number {
  const tuning = random.between(0.85, 1.15);
  let phase = 0;
  return (hertz) => {
    phase += (2 * Math.PI * hertz * tuning) / SAMPLE_RATE;
    return Math.sin(phase);
  };
}

/** Wind, waves and rain: noise that rises and falls between two frequencies, `rate` times a second. */
function swell(low: number, high: number, rate: number): Effect {
  return {
    seconds: 5,
    isSteady: true,
    start(random) {
      const [air, row] = [hiss(random), random.between(0, 1000)];
      return (time) => air(low + (high - low) * noise(time * rate, row, 2) ** 2);
    },
  };
}

/** Blows that die away, about `rate` times a second, or only once. */
function thud(seconds: number, hertz: number, decay: number, rate = 0): Effect {
  return {
    seconds,
    start(random, length) {
      const [air, body] = [hiss(random), tone(random)];
      // A whole number of them, so that a loop keeps its pace.
      const period = length / Math.max(1, Math.round(length * rate));
      return (time) => {
        const level = Math.exp(-decay * (time % period));
        return level * (2 * air(hertz * (1 + 12 * level)) + 0.6 * body(hertz * (0.5 + level)));
      };
    },
  };
}

/** A tone whose pitch follows a curve from 0, the start, to 1, the end. */
function glide(seconds: number, hertzAt: (share: number) => number): Effect {
  return {
    seconds,
    start(random, length) {
      const voice = tone(random);
      return (time) => Math.tanh(2 * voice(hertzAt(time / length))) * Math.exp((-3 * time) / length);
    },
  };
}

const fire: Effect = {
  seconds: 5,
  isSteady: true,
  start(random) {
    const roar = hiss(random);
    let crackle = 0;
    return () => {
      crackle = random.chance(14 / SAMPLE_RATE) ? random.between(0.2, 1) : crackle * 0.99;
      return roar(150) * 1.5 + crackle * random.between(-1, 1);
    };
  },
};

const hum: Effect = {
  seconds: 5,
  isSteady: true,
  start(random) {
    const [motor, air] = [tone(random), hiss(random)];
    return () => Math.tanh(3 * motor(70)) * (1 + 2 * air(300));
  },
};

const wind = swell(80, 900, 0.6);
const chime = glide(0.6, (share) => (share < 0.15 ? 988 : 1319));

/** The first that matches is used. */
const RECIPES: [RegExp, Effect][] = [
  [/\b(explo|blast|boom|thunder|cannon|bomb|crash)/i, thud(2, 55, 2.5)],
  [/\b(foot|steps?\b|walk|march|knock|drum)/i, thud(2, 110, 28, 2)],
  [/\b(laser|zap|shoot|shot|beam)/i, glide(0.4, (share) => 2000 * 0.08 ** share)],
  [/\b(jump|bounce|spring|power|magic|spell)/i, glide(0.4, (share) => 220 * 5 ** share)],
  [/\b(coin|chime|bell|pick ?up|ding)/i, chime],
  [/\b(hit|punch|door|slam|thud|impact|sword|click)/i, thud(0.5, 140, 14)],
  [/\b(rain|storm|stream|river|waterfall)/i, swell(2200, 3400, 3)],
  [/\b(sea|waves?|surf|ocean|shore|harbou?r)\b/i, swell(150, 2200, 0.35)],
  [/(fire|\bflame|\btorch|\bcrackl)/i, fire],
  [/\b(engine|motor|machine|hum\b|drone)/i, hum],
  [/\b(wind|breeze|gale|ambien)/i, wind],
];

function effectFor(prompt: string, loop: boolean): Effect {
  return RECIPES.find(([words]) => words.test(prompt))?.[1] ?? (loop ? wind : chime);
}

const MIN_SECONDS = 0.1;
const MAX_SECONDS = 60;
const PEAK = 0.8;
/** Short enough to keep an attack sharp, and long enough not to click. */
const CLICK_SECONDS = 0.003;
const FADE_SECONDS = 0.4;

function record(effect: Effect, count: number, seconds: number, random: Random): Float32Array {
  const sampleAt = effect.start(random, seconds);
  const samples = new Float32Array(count).map((_zero, at) => sampleAt(at / SAMPLE_RATE));
  const loudest = samples.reduce((most, sample) => Math.max(most, Math.abs(sample)), Number.EPSILON);
  return samples.map((sample) => (sample * PEAK) / loudest);
}

function render(effect: Effect, seconds: number, loop: boolean, random: Random): Float32Array {
  const count = Math.round(seconds * SAMPLE_RATE);
  const fade = Math.floor(Math.min(FADE_SECONDS * SAMPLE_RATE, count / 4));
  const samples = record(effect, count + fade, seconds, random);
  const clip = samples.subarray(0, count);
  if (loop && effect.isSteady) {
    // What would follow the end fades into the start, at equal power.
    return clip.map((sample, at) => {
      const angle = (Math.PI / 2) * Math.min(1, at / fade);
      return sample * Math.sin(angle) + (samples[count + at] ?? 0) * Math.cos(angle);
    });
  }
  // It starts and ends in silence, so a single event loops as it is.
  const attack = effect.isSteady ? fade : CLICK_SECONDS * SAMPLE_RATE;
  return clip.map((sample, at) => sample * Math.min(1, at / attack, (count - 1 - at) / fade));
}

/** Placeholder sound effects. Words such as rain, wind, fire, explosion, footsteps and coin choose the sound. */
export const effects: SoundWire = {
  id: 'effects',
  placeholder: true,
  supports: ['seed', 'loop'],

  async compose(_config, { prompt, seed, format, durationSeconds, loop = false }) {
    const effect = effectFor(prompt, loop);
    const seconds = durationSeconds ?? effect.seconds;
    checkLength('A placeholder sound', seconds, MIN_SECONDS, MAX_SECONDS);
    return wavResult(render(effect, seconds, loop, seededRandom(prompt, seed)), format);
  },
};
