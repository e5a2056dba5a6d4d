import { isMediaError, MediaError } from '../../../sdk/errors.js';
import type { MediaRef, Usage } from '../../../sdk/index.js';
import type { Pricing } from '../../config/slot.js';
import { checkMedia } from '../../formats/check-media.js';
import { KINDS } from '../../kinds/index.js';
import type { Output } from '../../kinds/kind.js';
import type { Transport } from '../../net/contract.js';
import { redact } from '../../net/redact.js';
import { sumUsage } from '../../spending/sum-usage.js';
import { gather } from '../../store/bytes.js';
import { fileCount, type Job } from '../1-resolve/resolve-request.js';
import { MAX_RESULT_BYTES } from './call-wire.js';
import type { Finished } from './wire-reply.js';

export type CheckedFile = Awaited<ReturnType<typeof checkMedia>>;

/** Gives an output's bytes, downloaded if need be, once they have proved to be media. */
export async function checkOutput(
  transport: Transport,
  { slot }: Job,
  output: Output,
  signal: AbortSignal,
): Promise<CheckedFile> {
  const { family = 'audio' } = KINDS[slot.kind];
  const check = (bytes: Uint8Array, mime?: string): Promise<CheckedFile> =>
    checkMedia(family, bytes, mime).catch((error: unknown) => {
      // The message quotes the text that came in place of media, which may quote the key.
      throw isMediaError(error) ? new MediaError(error.code, redact(error.message, slot), error) : error;
    });
  if ('bytes' in output) return check(output.bytes, output.mime);
  return transport.download(
    output.url,
    { slot, signal, maxBytes: MAX_RESULT_BYTES },
    async ({ body, mime }) => check(await gather(body), output.mime ?? mime),
  );
}

/** Cuts a result to the size that was asked for, and says where the provider gave another number. */
export function trimmed(job: Job, { outputs, warnings }: Finished): Pick<Finished, 'outputs' | 'warnings'> {
  const wanted = fileCount(job);
  if (outputs.length === wanted) return { outputs, warnings };
  const consequence =
    outputs.length < wanted
      ? 'A short batch is not cached, so asking again pays again'
      : 'The rest were left';
  const warning = `Asked for ${wanted} pictures, the provider returned ${outputs.length}. ${consequence}.`;
  return { outputs: outputs.slice(0, wanted), warnings: [...warnings, warning] };
}

function costOf(pricing: Pricing, { images = 0, characters = 0, seconds = 0 }: Usage): number {
  const { perCall = 0, perImage = 0, perKChars = 0, perSecond = 0 } = pricing;
  return perCall + perImage * images + (perKChars * characters) / 1000 + perSecond * seconds;
}

/** The provider's own figures, filled in with what the request and the files show, and priced. */
export function usageOf(
  { slot, params }: Job,
  reported: Usage | null | undefined,
  measures: readonly MediaRef['meta'][],
): Usage {
  const durationMs = measures[0]?.durationMs;
  const usage: Usage = {
    ...reported,
    images: reported?.images ?? (slot.kind === 'image' ? measures.length : undefined),
    characters: reported?.characters ?? KINDS[slot.kind].expectedUsage(params).characters,
    seconds: reported?.seconds ?? (typeof durationMs === 'number' ? durationMs / 1000 : undefined),
  };
  return sumUsage([slot.pricing ? { ...usage, cost: costOf(slot.pricing, usage) } : usage]);
}

export { allFinished } from '../../concurrency/all-finished.js';
export { sumUsage };
