import { z } from 'zod';
import type { MediaKind, Progress } from '../../../sdk/index.js';
import { mediaIdSchema } from '../../validation/identifiers.js';

const MAX_PROMPT_LENGTH = 100_000;
const MAX_SPEECH_LENGTH = 200_000;
const MAX_IMAGES = 100;
const MAX_REFERENCES = 32;

// What these schemas give is what promptHash covers, so a change to a spelling rule changes stored hashes.

function prose(maxLength: number): z.ZodType<string> {
  return z
    .string()
    .max(maxLength, `must be at most ${maxLength} characters`)
    .transform((text) => text.trim().replaceAll('\r\n', '\n'));
}

function required(text: z.ZodType<string>): z.ZodType<string> {
  return text.refine((value) => value !== '', 'must not be empty');
}

/** An empty string counts as absent, as an empty field of a form would. */
function optional(
  text: z.ZodType<string>,
  respell = (value: string) => value,
): z.ZodType<string | undefined> {
  return text.transform((value) => respell(value) || undefined).optional();
}

function respellSize(size: string): string {
  if (/^\d+k$/i.test(size)) return size.toUpperCase();
  return size.toLowerCase().replace(/^(\d+) *[x*×] *(\d+)$/, '$1x$2');
}

const name = prose(256);
const keyword = optional(name, (value) => value.toLowerCase());
const format = optional(name, (value) => value.toLowerCase().replace(/^\./, ''));
const seed = z.int().nonnegative().optional();

const file = z.union(
  [
    z.object({ id: mediaIdSchema }),
    z.object({
      data: z.custom<Uint8Array>((data) => data instanceof Uint8Array),
      mimeType: z.string(),
      fileName: z.string().optional(),
    }),
  ],
  'must be a MediaRef, or { data, mimeType }',
);

export type GivenFile = z.infer<typeof file>;

/** Every input of every kind. A kind's schema allows only its own. */
export interface Input {
  prompt?: string;
  text?: string;
  n?: number;
  seed?: number;
  format?: string;
  references?: GivenFile[];
  mask?: GivenFile;
  audio?: GivenFile;
  [other: string]: unknown;
}

export const INPUT_SCHEMAS: Record<MediaKind, z.ZodType<Input>> = {
  image: z
    .strictObject({
      prompt: required(prose(MAX_PROMPT_LENGTH)),
      negativePrompt: optional(prose(MAX_PROMPT_LENGTH)),
      size: optional(name, respellSize),
      quality: keyword,
      n: z.int().min(1).max(MAX_IMAGES).default(1),
      background: keyword,
      seed,
      references: z
        .array(file)
        .max(MAX_REFERENCES)
        .transform((files) => (files.length > 0 ? files : undefined))
        .optional(),
      mask: file.optional(),
    })
    .refine(({ mask, references }) => !mask || references, 'a mask needs a picture in "references"'),
  speech: z.strictObject({
    text: required(prose(MAX_SPEECH_LENGTH)),
    voice: optional(name),
    format,
    speed: z.number().positive().optional(),
    instructions: optional(prose(MAX_PROMPT_LENGTH)),
  }),
  music: z.strictObject({
    prompt: required(prose(MAX_PROMPT_LENGTH)),
    lyrics: optional(prose(MAX_PROMPT_LENGTH)),
    instrumental: z.boolean().optional(),
    durationSeconds: z.number().positive().optional(),
    format,
    seed,
  }),
  transcription: z.strictObject({ audio: file, language: keyword }),
};

/** Passes the rest of a request through, for the kind's schema. */
export const callOptionsSchema = z.looseObject({
  presetId: z.string().optional(),
  signal: z.instanceof(AbortSignal).optional(),
  onProgress: z
    .custom<(progress: Progress) => void>((value) => typeof value === 'function', 'must be a function')
    .optional(),
  providerOptions: z.record(z.string(), z.unknown()).optional(),
  take: z.int().min(1).optional(),
  metadata: z.unknown().optional(),
});

export type CallRequest = z.infer<typeof callOptionsSchema>;
