import {
  ignoredInputs,
  MediaError,
  type MusicWire,
  providerApi,
  readJson,
  requestBody,
  z,
} from 'mediawire/sdk';

const THROTTLED = [1002, 1039];
/** The key, the balance, moderation of input and of output, and the parameters. */
const REFUSED = [1004, 1008, 1026, 1027, 2013];
const COMPLETE = 2;

const reply = z.object({
  base_resp: z.object({ status_code: z.number(), status_msg: z.string().default('') }),
  data: z.object({ status: z.number(), audio: z.string(), audio_url: z.string() }).partial().nullish(),
});

/** MiniMax reports its errors with HTTP 200. */
function failure(code: number, message: string): MediaError {
  const said = `${code}: ${message}`;
  if (THROTTLED.includes(code)) {
    return new MediaError(
      'RATE_LIMITED',
      `MiniMax is busy (${said}). Try later, or lower the slot's concurrency.`,
    );
  }
  if (REFUSED.includes(code)) {
    return new MediaError(
      'PROVIDER_REFUSED',
      `MiniMax refused (${said}). Check the request, key and balance.`,
    );
  }
  return new MediaError('PROVIDER_FAILED', `MiniMax failed (${said}). Try again.`);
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
