import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { needs } from '../support/needs.js';
import { tempFolder } from '../support/temp-folder.js';
import { hasText, SLOTS, sharedStudio } from './open-studio.js';

const KEY = 'sk-never-shown-0123456789';

const MORE_SLOTS = `
[covel.poster]
provider = "openai"
model = "poster-model"
tag = "image"

[covel.banner]
provider = "dashscope"
model = "banner-model"
providerRequestMetadata = { imageWire = "no-such-wire" }
`;

describe.runIf(needs('chromium'))('slots and spending in the studio', () => {
  const openStudio = sharedStudio();

  it('reports each slot and its problems, and a key only as set or missing', async () => {
    const config = { toml: SLOTS + MORE_SLOTS };
    const { page, server, visit } = await openStudio({ config, env: { OPENAI_API_KEY: KEY } });
    await visit('slots');
    await hasText(page.getByRole('row', { name: 'poster' }), /set OPENAI_API_KEY\s+ready/);
    await hasText(page.getByRole('row', { name: 'banner' }), /missing DASHSCOPE_API_KEY\s+broken/);
    await hasText(page.getByRole('main'), /"no-such-wire", which is unknown.*Nothing has been spent/s);
    expect(await (await fetch(`${server.url}/_studio/slots`)).text()).not.toContain(KEY);
  });

  it('adds up what was spent, and lists what may have been', async () => {
    const { page, ctx, fakes, visit } = await openStudio();
    for (const prompt of ['one', 'two', 'one']) await ctx.images.generate({ prompt });
    fakes.music.fail('submit', new Error('socket hang up'));
    await expect(ctx.music.generate({ prompt: 'lost' })).rejects.toMatchObject({ code: 'OUTCOME_UNKNOWN' });
    await visit('slots');

    await hasText(
      page.getByRole('main'),
      /Cost\s+0.08\s+Attempts\s+3.*Check the bill: music.*socket hang up/s,
    );
    await hasText(
      page.getByRole('table', { name: 'Spending' }),
      /image\s+studio\s+mediawire\s+2 done\s+2 images\s+0.08/,
    );
  });

  it('reads llm.toml again, and keeps the old slots when it cannot', async () => {
    const config = join(tempFolder(), 'llm.toml');
    writeFileSync(config, '');
    const { page, visit, press } = await openStudio({ config });
    const main = page.getByRole('main');
    await visit('generate');
    await hasText(main, 'No slot can generate');

    await visit('slots');
    writeFileSync(config, SLOTS);
    await press('Reload llm.toml');
    await hasText(main, /music\s+music\s+test/);
    writeFileSync(config, '[covel');
    await press('Reload llm.toml');
    await hasText(main, /CONFIG_ERROR.*music\s+music\s+test/s);
  });
});
