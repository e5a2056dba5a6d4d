import {
  type FailureReason,
  ignoredInputs,
  MediaError,
  type MusicWire,
  providerApi,
  readJson,
  requestBody,
  z,
} from 'mediawire/sdk';

const CLOSED = 'MiniMax closed its music API to new users on 2026-08-20.';
const REFUSALS: { codes: number[]; reason: FailureReason; remedy: string }[] = [
  { codes: [1004, 2049], reason: 'auth', remedy: `Check the slot's key, and its region. ${CLOSED}` },
  { codes: [1008], reason: 'credit', remedy: 'The account has no credit. Top it up.' },
  {
    codes: [2056],
    reason: 'credit',
    remedy: "The plan's allowance is used up. It is renewed every five hours.",
  },
  { codes: [1026, 1027], reason: 'moderation', remedy: 'Change the prompt or the lyrics.' },
  { codes: [1042, 2013], reason: 'input', remedy: 'Check the request and the slot.' },
  { codes: [1002, 1039, 1041, 2045], reason: 'busy', remedy: "Try later, or lower the slot's concurrency." },
];
/** The song was made before it was refused. */
const OUTPUT_MODERATED = 1027;
const COMPLETE = 2;

const reply = z.object({
  base_resp: z.object({ status_code: z.number(), status_msg: z.string().default('') }),
  data: z.object({ status: z.number(), audio: z.string(), audio_url: z.string() }).partial().nullish(),
});

/** MiniMax reports its errors with HTTP 200. */
function failure(code: number, message: string): MediaError {
  const said = `${code}: ${message}`;
  const refusal = REFUSALS.find(({ codes }) => codes.includes(code));
  if (!refusal) {
    return new MediaError('PROVIDER_FAILED', `MiniMax failed (${said}). Try again.`, { billed: 'maybe' });
  }
  const { reason, remedy } = refusal;
  return new MediaError(
    reason === 'busy' ? 'RATE_LIMITED' : 'PROVIDER_REFUSED',
    `MiniMax refused (${said}). ${remedy}`,
    {
      reason,
      // With the status of the reply, the runtime knows that a busy refusal is safe to send again.
      status: 200,
      billed: code === OUTPUT_MODERATED ? 'maybe' : 'no',
    },
  );
}

/** MiniMax Music. It chooses the length itself. */
export const minimaxMusic: MusicWire = {
  id: 'minimax',

  async compose(config, params, context) {
    const { prompt, lyrics, instrumental, format } = params;
    const isOffered = format === 'mp3' || format === 'wav';
    const body = requestBody(params, {
      model: params.model,
      prompt,
      lyrics,
      is_instrumental: instrumental,
      audio_setting: isOffered ? { format } : undefined,
    });
    // A song without lyrics is refused, unless MiniMax may write them.
    if (!body.lyrics && !body.is_instrumental) body.lyrics_optimizer ??= true;

    const api = providerApi(config, context, { baseUrl: 'https://api.minimax.io' });
    const path = config.baseUrl?.endsWith('/v1') ? '/music_generation' : '/v1/music_generation';
    const { base_resp, data } = await readJson(await api.post(path, body), reply);
    if (base_resp.status_code !== 0) throw failure(base_resp.status_code, base_resp.status_msg);

    const audio = data?.audio_url || data?.audio;
    if (!audio || (data?.status ?? COMPLETE) !== COMPLETE) {
      throw new MediaError(
        'PROVIDER_FAILED',
        'MiniMax reported success but sent no finished audio. Try again.',
        { billed: 'maybe' },
      );
    }
    return {
      audio: audio.startsWith('http')
        ? { url: audio }
        : { data: Buffer.from(audio, 'hex'), mimeType: format === 'wav' ? 'audio/wav' : 'audio/mpeg' },
      warnings: ignoredInputs(params, isOffered ? ['durationSeconds'] : ['durationSeconds', 'format']),
    };
  },
};
