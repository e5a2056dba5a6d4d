import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { WebSocket } from 'undici';
import { onTestFinished, vi } from 'vitest';
import { serve } from '../support/serve.js';
import { tempFolder } from '../support/temp-folder.js';

/** Firefox sends all but loopback to the proxy, which is the test's own and refuses everything. */
async function isolatedProfile() {
  const proxy = await serve((_, response) => response.writeHead(403).end());
  const port = Number(new URL(proxy.url).port);
  const preferences = {
    'network.proxy.type': 1,
    'network.proxy.http': '127.0.0.1',
    'network.proxy.http_port': port,
    'network.proxy.ssl': '127.0.0.1',
    'network.proxy.ssl_port': port,
    'network.proxy.allow_bypass': false,
    'network.proxy.failover_direct': false,
    'network.dns.disabled': true,
  };
  const folder = tempFolder();
  const lines = Object.entries(preferences).map(
    ([name, value]) => `user_pref("${name}", ${JSON.stringify(value)});`,
  );
  writeFileSync(join(folder, 'user.js'), lines.join('\n'));
  return folder;
}

/** A tab of the installed Firefox, driven over WebDriver BiDi, since Playwright needs a build of its own. */
export async function openFirefox() {
  const profile = await isolatedProfile();
  const args = ['--headless', '--no-remote', '--profile', profile, '--remote-debugging-port', '0'];
  const child = spawn('firefox-esr', args, {
    env: { ...process.env, HOME: profile },
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  const ended = once(child, 'exit');
  onTestFinished(async () => {
    child.kill();
    await ended;
  });
  let log = '';
  child.stderr.on('data', (chunk) => {
    log += chunk;
  });
  const address = await vi.waitUntil(() => /listening on (ws:\S+)\n/.exec(log)?.[1], { timeout: 50_000 });

  const socket = new WebSocket(`${address}/session`);
  await once(socket, 'open');
  const waiting = new Map();
  const faults: string[] = [];
  socket.addEventListener('message', ({ data }) => {
    const message = JSON.parse(data);
    if (message.params?.type === 'javascript' && message.params.level === 'error')
      faults.push(message.params.text);
    waiting.get(message.id)?.(message);
  });

  async function command(method: string, params = {}) {
    const id = waiting.size;
    socket.send(JSON.stringify({ id, method, params }));
    const reply = await new Promise((resolve) => waiting.set(id, resolve));
    if (reply.type === 'error') throw new Error(`${method}: ${reply.message}`);
    return reply.result;
  }

  await command('session.new', { capabilities: {} });
  await command('session.subscribe', { events: ['log.entryAdded'] });
  const { context } = await command('browsingContext.create', { type: 'tab' });
  const perform = (source: object) => command('input.performActions', { context, actions: [source] });

  async function find(selector: string) {
    const locator = { type: 'css', value: selector };
    const first = async () => (await command('browsingContext.locateNodes', { context, locator })).nodes[0];
    return { sharedId: (await vi.waitUntil(first, { timeout: 20_000 })).sharedId };
  }

  return {
    faults,
    goto: (url: string) => command('browsingContext.navigate', { context, url, wait: 'complete' }),
    reload: () => command('browsingContext.reload', { context, wait: 'complete' }),
    /** Gives a string, a number or a boolean. */
    evaluate: async (expression: string) =>
      (await command('script.evaluate', { expression, target: { context }, awaitPromise: true })).result
        ?.value,
    async click(selector: string) {
      const origin = { type: 'element', element: await find(selector) };
      const presses = ['pointerDown', 'pointerUp'].map((type) => ({ type, button: 0 }));
      await perform({
        type: 'pointer',
        id: 'mouse',
        actions: [{ type: 'pointerMove', x: 0, y: 0, origin }, ...presses],
      });
    },
    type: (text: string) =>
      perform({
        type: 'key',
        id: 'keys',
        actions: [...text].flatMap((value) => ['keyDown', 'keyUp'].map((type) => ({ type, value }))),
      }),
    setFiles: async (selector: string, files: string[]) =>
      command('input.setFiles', { context, element: await find(selector), files }),
  };
}
