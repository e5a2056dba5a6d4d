import { z } from 'zod';
import type { ImageInput, MusicInput, SoundInput, SpeechInput, VideoInput } from '../../../sdk/index.js';

// Values in a TOML file. Each message continues a sentence that starts with the key.
export const text = z.string('must be text in quotes, and not empty').trim().min(1);
export const count = z.int('must be a whole number from 1 up, without quotes').min(1);
const amount = z.number('must be a number above 0, without quotes').positive();
export const wholeNumber = z.int('must be a whole number from 0 up, without quotes').min(0);
export const flag = z.boolean('must be true or false, without quotes');

type Inputs = ImageInput & SpeechInput & MusicInput & SoundInput & VideoInput;

/** What a slot's `defaults` may set. Its type asks for every optional input, so that a new one cannot be forgotten. */
export const DEFAULT_FIELDS = {
  negativePrompt: text,
  size: text,
  quality: text,
  n: count,
  background: text,
  seed: wholeNumber,
  voice: text,
  format: text,
  speed: amount,
  instructions: text,
  language: text,
  lyrics: text,
  instrumental: flag,
  loop: flag,
  durationSeconds: amount,
  aspectRatio: text,
  resolution: text,
} satisfies { [Key in Exclude<keyof Inputs, 'prompt' | 'text'>]-?: z.ZodType<Inputs[Key]> };
