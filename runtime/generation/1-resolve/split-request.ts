import { MediaError } from '../../../sdk/errors.js';
import { canJoin } from '../../formats/join-audio.js';
import { splitText } from '../../formats/split-text.js';
import type { Input } from '../../kinds/kind.js';
import { type Identity, promptHash } from './prompt-hash.js';
import { type Job, seedFrom } from './resolve-request.js';

const MAX_PARTS = 1000;

function partOf(whole: Job, changes: Input, part?: Identity['part']): Job {
  const identity = { ...whole.identity, input: { ...whole.identity.input, ...changes }, part };
  const params = { ...whole.params, ...changes };
  return { ...whole, identity, params, promptHash: promptHash(whole.slot, identity) };
}

function splitBatch(whole: Job, n: number, maxBatch: number): Job[] {
  const firstSeed = whole.params.seed ?? seedFrom(whole.promptHash);
  return Array.from({ length: Math.ceil(n / maxBatch) }, (_, index) => {
    const offset = index * maxBatch;
    const part = partOf(whole, { n: Math.min(maxBatch, n - offset) }, { of: whole.promptHash, index });
    // Providers count up from the seed within a batch, so each part starts where the last one ends.
    if (whole.wire.supports?.includes('seed')) part.params.seed = firstSeed + offset;
    return part;
  });
}

/** The format that the provider will answer in, where the call or the slot names one. */
function formatOf({ params }: Job): unknown {
  const extras = { ...params.providerRequestMetadata, ...params.providerOptions };
  return params.format ?? extras.response_format ?? extras.output_format;
}

/** Each part is the request for its own text, so that another whole with that text finds it paid for. */
function splitSpeech(whole: Job, text: string, maxLength: number): Job[] {
  const tooLong = `The text is over the ${maxLength} characters that slot "${whole.slot.name}" takes at once`;
  const format = formatOf(whole);
  if (typeof format === 'string' && !canJoin(format)) {
    const remedy = 'Ask for "mp3" or "wav", or send less text';
    throw new MediaError('INVALID_REQUEST', `${tooLong}, and ${format} parts cannot be joined. ${remedy}.`);
  }
  const texts = splitText(text, maxLength);
  if (texts.length > MAX_PARTS) {
    throw new MediaError('TOO_LARGE', `${tooLong}, and needs over ${MAX_PARTS} parts. Send less text.`);
  }
  return texts.map((part) => partOf(whole, { text: part }));
}

/** The parts of a job that is larger than its provider takes, or nothing where it fits. */
export function splitJob(job: Job): Job[] | undefined {
  const { n = 1 } = job.params;
  const text = String(job.params.text ?? '');
  const { maxBatch, maxTextLength } = job.limits;
  if (maxBatch && n > maxBatch) return splitBatch(job, n, maxBatch);
  if (maxTextLength && text.length > maxTextLength) return splitSpeech(job, text, maxTextLength);
  return undefined;
}
