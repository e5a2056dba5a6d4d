import type { Context, MiddlewareHandler } from 'hono';
import { samplePng, sampleVideo, sampleWav } from 'mediawire/testing';

export const base64 = (bytes: Uint8Array) => Buffer.from(bytes).toString('base64');

/** A quarter second of bare 16-bit samples. */
export const samplePcm = (seed: string, rate = 24_000) => sampleWav(seed, { rate }).subarray(44);

export const fileReply = (bytes: Uint8Array, type: string, headers = {}) =>
  new Response(bytes, { headers: { 'content-type': type, ...headers } });

/** Any key is accepted, but only in the provider's own header. */
export function keyIn(header: string, scheme = ''): MiddlewareHandler {
  return async (c, next) =>
    c.req.header(header)?.startsWith(scheme)
      ? next()
      : c.json({ detail: `Expected a key in ${header}.` }, 401);
}

/** A link to a placeholder that is made from its name. */
export const linkTo = (c: Context, name: string) => new URL(`/files/${name}`, c.req.url).href;

export function linkedFile(name: string) {
  if (name.endsWith('.mp4')) return fileReply(sampleVideo(name), 'video/mp4');
  return name.endsWith('.png')
    ? fileReply(samplePng(name), 'image/png')
    : fileReply(sampleWav(name), 'audio/wav');
}

/** Hosted models have no common schema, so the mocks tell what one makes by its name. */
export function familyOf(model: string) {
  if (/speech|tts|kokoro|music|audio|sound|ace-step/.test(model)) return 'audio';
  return /video|veo|kling|seedance/.test(model) ? 'video' : 'image';
}

/** An OpenAPI document as both hosts publish it, for a model with these inputs. */
export function openapiOf(properties: Record<string, object>, name = 'Input', others = {}) {
  const schema = { $ref: `#/components/schemas/${name}` };
  return {
    paths: { '/': { post: { requestBody: { content: { 'application/json': { schema } } } } } },
    components: { schemas: { [name]: { type: 'object', properties }, ...others } },
  };
}

export const inputsNamed = (names: string) => Object.fromEntries(names.split(' ').map((name) => [name, {}]));

const COMMON_INPUTS = 'prompt negative_prompt seed aspect_ratio text voice speed duration lyrics resolution';

/** Every model of the mocks takes each of the usual inputs. */
export const SCHEMAS = {
  fal: openapiOf(inputsNamed(`${COMMON_INPUTS} image_size num_images image_url`), 'ModelInput'),
  replicate: openapiOf(inputsNamed(`${COMMON_INPUTS} width height size num_outputs image`)),
};
