import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createRuntime, createSqliteMediaStore, type RuntimeOptions } from 'mediawire';
import { createFakeWires } from 'mediawire/testing';
import type { Locator } from 'playwright-core';
import { afterAll, beforeAll, onTestFinished } from 'vitest';
import { startServer } from '../../runtime/http/start-server.js';
import { mountStudio } from '../../runtime/http/studio/mount-studio.js';
import { bundleStudio } from '../../runtime/web/bundle-studio.mjs';
import { tempFolder } from '../support/temp-folder.js';
import { eventually, LAN_HOST, sharedChromium } from './chromium.js';

export const SLOTS = ['image', 'speech', 'music']
  .map(
    (kind) => `[covel.${kind}]
provider = "test"
model = "test"
pricing = { perCall = 0.04 }
providerRequestMetadata = { ${kind}Wire = "fake" }
`,
  )
  .join('');

/** A real server on SQLite and fake wires, for the current test. It has the session "studio". */
export async function startHost(options: RuntimeOptions, serverOptions = {}) {
  const fakes = createFakeWires();
  const wires = { image: [fakes.image], speech: [fakes.speech], music: [fakes.music] };
  const store = createSqliteMediaStore(join(tempFolder(), 'media.db'));
  const runtime = await createRuntime({ config: { toml: SLOTS }, env: {}, store, wires, ...options });
  const server = await startServer({
    runtime,
    port: 0,
    allowedHosts: [LAN_HOST],
    graceMs: 0,
    ...serverOptions,
  });
  onTestFinished(async () => {
    await server.close();
    await runtime.close({ timeoutMs: 0 });
    await store.close?.();
  });
  const session = await runtime.openSession('studio');
  return { runtime, store, fakes, server, session, ctx: session.context('mediawire') };
}

/** Builds the page for the suite. Gives a function that starts a host and a tab, with `visit` to load a view. */
export function sharedStudio() {
  const openProfile = sharedChromium();
  let folder: string;
  beforeAll(() => {
    folder = mkdtempSync(join(tmpdir(), 'mediawire-studio-'));
    return bundleStudio(folder);
  });
  afterAll(() => rmSync(folder, { recursive: true }));

  return async function openStudio(options: RuntimeOptions = {}) {
    const host = await startHost(options, { mount: (app, kit) => mountStudio(app, kit, folder) });
    const page = await (await openProfile()).newPage();
    return {
      ...host,
      page,
      visit: (view: string) => page.goto(`${host.server.url}/#${view}`),
      press: (name: string, within: Pick<Locator, 'getByRole'> = page) =>
        within.getByRole('button', { name, exact: true }).click(),
    };
  };
}

export const isDecoded = (image: Locator) =>
  eventually(() => image.evaluate((element) => element.naturalWidth)).toBeGreaterThan(0);

export const isPlayable = (audio: Locator) =>
  eventually(() => audio.evaluate((element) => element.duration)).toBeGreaterThan(0);

export const hasText = (locator: Locator, text: string | RegExp) =>
  eventually(() => locator.innerText()).toMatch(text);
