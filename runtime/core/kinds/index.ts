import type { z } from 'zod';
import type { MediaKind } from '../../../sdk/index.js';
import { image } from './image.js';
import type { Kind } from './kind.js';
import { DEFAULT_FIELDS } from './setting-fields.js';
import { music, sound } from './sound-and-music.js';
import { speech } from './speech/index.js';
import { transcription } from './transcription.js';
import { video } from './video.js';

/** The table of kinds. A place that lists them again uses `Record<MediaKind, …>`, so it cannot forget one. */
export const KINDS: Record<MediaKind, Kind> = { image, speech, transcription, music, sound, video };

export const KIND_NAMES = Object.keys(KINDS) as readonly MediaKind[];

/** Builds an object with one member for each kind. */
export function byKind<T>(make: (kind: MediaKind) => T): Record<MediaKind, T> {
  return Object.fromEntries(KIND_NAMES.map((kind) => [kind, make(kind)])) as Record<MediaKind, T>;
}

/** The key of `providerRequestMetadata` that chooses a kind's wire. */
export function routingKey(kind: MediaKind): string {
  return `${kind}Wire`;
}

/** The inputs of a kind that a slot's `defaults` may set. */
export function slotDefaultsOf(kind: MediaKind): Record<string, z.ZodType> {
  const fields: Record<string, z.ZodType> = DEFAULT_FIELDS;
  const inputs = Object.keys(KINDS[kind].inputSchema.shape);
  return Object.fromEntries(inputs.flatMap((name) => (fields[name] ? [[name, fields[name]]] : [])));
}
