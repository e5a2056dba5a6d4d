import { expect, it } from 'vitest';
import { failure, mockSlots, rig } from '../support/rig.js';
import { serve } from '../support/serve.js';

const prompt = 'a harbour at dusk';

async function against(answer: Parameters<typeof serve>[0], env = {}) {
  const { url } = await serve(answer);
  const { ctx, runtime } = await rig({ config: { toml: mockSlots(url) }, env });
  return { runtime, error: await failure(ctx.images.generate({ prompt })) };
}

it('names the request that found no route', async () => {
  const { error } = await against((_, response) => response.writeHead(404).end('no route'));
  expect(error.message).toContain('POST /v1/images/generations');
});

it.each([
  [{}, true],
  [{ MOCK_API_KEY: 'wrong' }, false],
])('says that no key was sent only where none was: %j', async (env, isSaid) => {
  const { error } = await against((_, response) => response.writeHead(401).end(), env);
  expect(error.message.includes('has no key')).toBe(isSaid);
});

it('lists a success that it cannot read for checking against the bill', async () => {
  const { error, runtime } = await against((_, response) => response.end('{"pictures":[]}'));
  expect(error.code).toBe('PROVIDER_FAILED');
  expect((await runtime.usage()).unknown).toMatchObject([{ reason: error.message }]);
});
