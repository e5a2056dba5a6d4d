import { MediaError } from '../../sdk/index.js';
import { providerMessage } from '../../sdk/reply-failure.js';

// Job APIs have no code for moderation, so only the words tell.
const MODERATION =
  /nsfw|safety|sensitive|moderat|content[_ ]policy|prohibited|blocklist|recitation|\bspii\b/i;

/** The error for work that a provider accepted and ended without a result. From `poll`, it ends the task. */
export function jobFailure(provider: string, reason: string): MediaError {
  // A model's traceback may quote its input: a signed link, or a file as base64.
  const said = providerMessage(reason).replace(/\?\S*=\S*|[\w+/]{100,}/g, '…');
  return MODERATION.test(said)
    ? new MediaError('PROVIDER_REFUSED', `${provider} refused the content (${said}). Change the request.`)
    : new MediaError(
        'PROVIDER_FAILED',
        `${provider} gave no result (${said}). Check the request, or try again.`,
      );
}
