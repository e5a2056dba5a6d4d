import { connect } from 'node:net';
import { pipeline } from 'node:stream';
import { text } from 'node:stream/consumers';
import { describe, expect, it } from 'vitest';
import { exchangeWith, reply, scripted, slotAt, submit, transportWith, verdictOn } from './harness.js';
import { acceptSockets } from './socket-server.js';

/** A provider, and a proxy that leads every tunnel to it, whatever name was asked for. */
async function behindProxy() {
  const provider = await scripted(reply(200, 'ok'));
  const proxy = await scripted(reply(400));
  const { port } = new URL(provider.url);
  const tunnels: unknown[] = [];
  proxy.server.on('connect', (request, socket) => {
    tunnels.push(request.url);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    pipeline(socket, connect(Number(port), '127.0.0.1'), socket, () => {});
  });
  return { provider, proxyUrl: proxy.url, tunnels, named: `http://provider.test:${port}` };
}

describe('a proxy from the environment', () => {
  it.each(['HTTP_PROXY', 'http_proxy'])('carries every kind of traffic when set as %s', async (name) => {
    const { provider, proxyUrl, named } = await behindProxy();
    acceptSockets(provider.server, (socket) => socket.end());
    // The name resolves nowhere, so whatever arrives came through the proxy.
    const transport = transportWith({
      env: { [name]: proxyUrl.replace('http://', '') },
      allowOrigins: [named],
    });
    const slot = slotAt(named);
    const body = new FormData();
    body.set('file', new Blob(['upload']));
    await submit(exchangeWith(slot, {}, transport), named, { method: 'POST', body });
    await submit(exchangeWith(slot, { step: 'poll' }, transport), named, {});
    const { signal } = new AbortController();
    await transport.download(named, { slot, maxBytes: 10, signal }, (file) => text(file.body));
    await transport.http.fetchWithRetry(named);
    await exchangeWith(slot, {}, transport).webSocket(named);
    expect(provider.seen).toHaveLength(4);
    expect(provider.seen[0]?.body).toContain('upload');
  });

  it('is bypassed for loopback and NO_PROXY', async () => {
    const { provider, proxyUrl, tunnels, named } = await behindProxy();
    const env = { HTTP_PROXY: proxyUrl, no_proxy: 'other.test, .provider.test' };
    const transport = transportWith({ env, resolver: async () => ['127.0.0.1'] });
    for (const url of [provider.url, named]) await submit(exchangeWith(slotAt(url), {}, transport), url);
    expect([provider.seen.length, tunnels]).toEqual([2, []]);
  });

  it('that refuses the tunnel has let nothing through', async () => {
    const proxy = await scripted();
    proxy.server.on('connect', (_request, socket) => socket.end('HTTP/1.1 403 No\r\n\r\n'));
    const url = 'https://provider.test';
    const exchange = exchangeWith(slotAt(url), {}, transportWith({ env: { HTTPS_PROXY: proxy.url } }));
    const verdict = await verdictOn(exchange, submit(exchange, url));
    expect(verdict).toMatchObject({ outcome: 'failed', message: expect.stringContaining('403') });
  });

  it('that is malformed is named, without its password', async () => {
    const url = 'https://provider.test';
    const exchange = exchangeWith(
      slotAt(url),
      {},
      transportWith({ env: { HTTPS_PROXY: 'me:secret@bad host' } }),
    );
    const { code, message } = await verdictOn(exchange, submit(exchange, url));
    expect(code).toBe('CONFIG_ERROR');
    expect(message).toMatch(/^HTTPS_PROXY(?!.*secret)/);
  });
});
