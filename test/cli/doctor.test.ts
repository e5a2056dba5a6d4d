import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { enterProject, KEY, mediawire } from './project.js';

const OPENAI = '[covel.image]\nprovider = "openai"\nmodel = "some-model"\n';

test('every problem is listed at once, each with its slot and a remedy', async () => {
  enterProject({
    '.env': 'OPENAI_API_KEY="   "\nnot a variable\n',
    'broken.mjs': 'throw new Error("no luck");',
    'llm.toml': `
      [mediawire]
      plugins = ["./broken.mjs", "absent", "offline"]
      ${OPENAI}
      [covel.speech]
      provider = "home"
      model = "m"
      baseUrl = "http://\${HOST}:8880"
      providerRequestMetadata = { speechWire = "nobody/speaks" }
      [covel.music]
      provider = "offline"
      model = "synth"
      providerRequestMetadata = { musicWire = "offline/synht" }`,
  });
  const { status, out } = await mediawire(['doctor']);
  expect(status).toBe(1);
  expect(out.split('\n').filter((line) => line.startsWith('error: '))).toEqual(
    [
      /Line 2 of .*\.env is not NAME=value/,
      /broken\.mjs" failed to load: no luck/,
      /"absent" failed to load: it was not found/,
      /\[covel\.image\].*OPENAI_API_KEY, which is empty or only spaces\. Give it a value/,
      /\[covel\.speech\].*HOST, which is not set\. Set it/,
      /"speech" uses the wire "nobody\/speaks", which is unknown/,
      /"music" uses the wire "offline\/synht".*Known music wires: offline\/synth/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
  expect(readdirSync('.').sort()).toEqual(['.env', 'broken.mjs', 'llm.toml']);
});

test('warnings do not fail it, and no secret is shown', async () => {
  enterProject({
    'conf/llm.toml': OPENAI.replace('some-model', 'dall-e-3'),
    'conf/.env': `OPENAI_API_KEY=${KEY}\nMEDIAWIRE_DATABASE_URL=postgres://me:${KEY}@127.0.0.1:1/none`,
  });
  const text = await mediawire(['doctor', '--config', 'conf/llm.toml']);
  const json = await mediawire(['--config', 'conf/llm.toml', 'doctor', '--json']);
  expect(text).toMatchObject({
    status: 0,
    out: expect.stringMatching(/set \(OPENAI_API_KEY\).*warning: .*dall-e-3/s),
  });
  expect(json.json()).toMatchObject({ ok: true, store: 'PostgreSQL', slots: [{ key: 'set' }] });
  expect(text.out + text.err + json.out).not.toContain(KEY);
});

test.each([
  [{ DEPLOYMENT_TIER: 'prod' }, /one of self, demo, commercial/],
  [{ MEDIAWIRE_DATABASE_URL: 'data/media.db' }, /--database/],
  [{ mediawire_database_url: 'postgres://127.0.0.1:1/none' }, /Did you mean MEDIAWIRE_DATABASE_URL/],
  [{ MEDIAWIRE_S3_BUCKET: 'b' }, /needs MEDIAWIRE_DATABASE_URL, MEDIAWIRE_S3_ENDPOINT, MEDIAWIRE_S3_ACCESS/],
])('the setting %j is an error here and stops a generation', async (variables, message) => {
  enterProject({ 'llm.toml': OPENAI });
  const env = { OPENAI_API_KEY: KEY, ...variables };
  expect(await mediawire(['doctor'], { env })).toMatchObject({
    status: 1,
    out: expect.stringMatching(message),
  });
  expect(await mediawire(['image', 'x'], { env })).toMatchObject({
    status: 1,
    err: expect.stringMatching(message),
  });
  expect(readdirSync('.')).toEqual(['llm.toml']);
});

test.each(['farm.', 'ｆａｒｍ'])(
  'the provider %s, whose key would not be found, gets a warning',
  async (name) => {
    enterProject({ 'llm.toml': `${OPENAI.replace('openai', name)}baseUrl = "http://localhost:1"` });
    const { out } = await mediawire(['doctor'], { env: { FARM_API_KEY: KEY } });
    expect(out).toMatch(/warning: \[covel\.image\] "provider" .* read from (FARM)?__API_KEY/);
  },
);

test('wires lists built-in and plugin wires with their slots, even with no llm.toml', async () => {
  enterProject({ 'other.toml': `[mediawire]\nplugins = ["offline"]\n${OPENAI}` });
  expect((await mediawire(['wires'])).out).toMatch(/image +dashscope-wan/);
  expect((await mediawire(['wires', '--config', 'other.toml', '--json'])).json()).toEqual(
    expect.arrayContaining([
      expect.objectContaining({ id: 'openai-images', slots: ['image'] }),
      expect.objectContaining({ id: 'offline/synth', kind: 'music', slots: [] }),
    ]),
  );
});
