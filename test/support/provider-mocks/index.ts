import { fileURLToPath } from 'node:url';
import { getRequestListener } from '@hono/node-server';
import { Hono } from 'hono';
import { serve } from '../serve.js';
import { a1111 } from './a1111.js';
import { comfyui } from './comfyui.js';
import { dashscopeVideo } from './dashscope-video.js';
import { elevenlabs } from './elevenlabs.js';
import { fal } from './fal.js';
import { google } from './google.js';
import { minimax } from './minimax.js';
import { linkedFile } from './mock-app.js';
import { openaiChat } from './openai-chat.js';
import { replicate } from './replicate.js';

/** A ComfyUI workflow that uses every built-in placeholder. */
export const WORKFLOW_FILE = fileURLToPath(new URL('workflow.json', import.meta.url));

/**
 * Answers successfully as Google, ElevenLabs, Replicate, fal, ComfyUI, AUTOMATIC1111, MiniMax,
 * a chat gateway and DashScope's video API at once, with a new placeholder each time.
 * A request that lacks its key or a required field is refused.
 * On Replicate and fal, a model whose name has `speech`, `music` or `sound` in it makes audio,
 * and one with `video` makes video.
 */
export function providerMocks() {
  const app = new Hono()
    .get('/files/:name', (c) => linkedFile(c.req.param('name')))
    .onError((error, c) => c.json({ detail: error.message }, 422));
  for (const provider of [
    google,
    elevenlabs,
    replicate,
    fal,
    comfyui,
    a1111,
    minimax,
    openaiChat,
    dashscopeVideo,
  ])
    app.route('/', provider());
  return app;
}

/** Sees each request before the mocks do. If it gives a reply, they never see it. */
export type Interceptor = (request: Request) => Response | undefined | Promise<Response | undefined>;

/** {@link providerMocks} on loopback, for as long as the current test. `url` serves as any slot's `baseUrl`. */
export async function serveProviderMocks(intercept?: Interceptor) {
  const app = providerMocks();
  const requests: { method: string; path: string }[] = [];
  const listener = getRequestListener(
    async (request) => {
      requests.push({ method: request.method, path: new URL(request.url).pathname });
      return (await intercept?.(request)) ?? app.fetch(request);
    },
    { overrideGlobalObjects: false },
  );
  const { url } = await serve(listener);
  return { url, requests, submits: () => requests.filter(({ method }) => method === 'POST').length };
}
