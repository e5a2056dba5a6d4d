import { type GenerateResult, MediaError } from 'mediawire/sdk';
import { createTestHost, type TestHostOptions } from 'mediawire/testing';
import { describe, expect, it, onTestFinished } from 'vitest';
import offline from '../../plugins-example/offline/index.js';
import storybook from '../../plugins-example/storybook/index.js';

type Scene = Record<'illustration' | 'narration' | 'theme', GenerateResult>;

const text = 'A harbour at dusk. The last boats come home.';
const toml = `
[covel.image]
provider = "offline"
model = "art"
defaults = { size = "128x96" }
providerRequestMetadata = { imageWire = "offline/art" }

[covel.speech]
provider = "offline"
model = "blips"
providerRequestMetadata = { speechWire = "offline/blips" }

[covel.music]
provider = "offline"
model = "synth"
defaults = { durationSeconds = 2 }
providerRequestMetadata = { musicWire = "offline/synth" }
`;

async function open(options?: TestHostOptions) {
  const host = await createTestHost({ plugins: [storybook, offline], ...options });
  onTestFinished(host.close);
  return host;
}

describe('storybook', () => {
  it('makes a picture, narration and a theme, and after a restart pays for none of them', async () => {
    const host = await open({ config: { toml } });
    const scene = await host.run<Scene>('scene', { text });
    const made = (mime: string, meta: object) => ({ cached: false, warnings: [], refs: [{ mime, meta }] });
    expect(scene).toMatchObject({
      illustration: made('image/png', { kind: 'illustration', width: 128, height: 96 }),
      narration: made('audio/wav', { kind: 'narration' }),
      theme: made('audio/wav', { kind: 'theme', durationMs: 2000 }),
    });

    await host.restart();
    const again = await host.run<Scene>('scene', { text });
    expect(Object.values(again)).toMatchObject(
      Object.values(scene).map(({ refs }) => ({ refs, cached: true })),
    );
    expect(host.submits).toMatchObject({ total: 3, image: 1, speech: 1, music: 1 });
    expect(await host.ctx.data.list()).toMatchObject([
      { value: { text, theme: [{ id: scene.theme.refs[0]?.id }] } },
    ]);
    expect(await host.leaks()).toEqual({ pins: [], timers: [] });
  });

  it('records nothing when the theme fails, and then pays for the theme alone', async () => {
    const host = await open();
    host.fakes.music.fail('submit', new MediaError('PROVIDER_REFUSED', 'No credit.'));
    await expect(host.run('scene', { text })).rejects.toMatchObject({ code: 'PROVIDER_REFUSED' });
    expect(await host.ctx.data.list()).toEqual([]);
    await host.run('scene', { text });
    expect(host.submits).toMatchObject({ image: 1, speech: 1, music: 2 });
  });

  it('refuses a blank scene before it pays', async () => {
    const host = await open();
    await expect(host.run('scene', { text: ' ' })).rejects.toMatchObject({ code: 'INVALID_REQUEST' });
    expect(host.submits.total).toBe(0);
  });
});
