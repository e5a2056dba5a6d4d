import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { type AddressInfo, connect, type Socket } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { messageOf } from '../../../sdk/errors.js';
import { jsonReply, type Reply } from '../mock/faults.js';
import type { Fault } from './faults.js';

/** A mock's base URL, or a function that answers in its place. */
export type Upstream = URL | ((request: Request) => Response | Promise<Response>);

export interface Relayed {
  /** `SOCKET` for the opening of a WebSocket. */
  method: string;
  path: string;
  authorization: string | undefined;
  /** Resolves when its connection has ended. */
  closed: Promise<unknown>;
}

/** A loopback server between a wire and its provider's mock, so it also reaches a wire's own client. */
export interface Relay {
  readonly baseUrl: string;
  /** Hears of each request, and names the fault that it meets. */
  intercept(request: Relayed): Fault | undefined;
  close(): Promise<void>;
}

/** They describe one connection or one encoding of the body, and the relay changes both. */
const HOP_HEADERS = /^(host|connection|keep-alive|transfer-encoding|content-length|content-encoding)$/;

function endToEnd(headers: Iterable<[string, unknown]>): [string, string][] {
  return [...headers].filter(([name]) => !HOP_HEADERS.test(name)).map(([name, value]) => [name, `${value}`]);
}

async function forward(upstream: Upstream, origin: string, message: IncomingMessage): Promise<Reply> {
  const sent = await buffer(message);
  const target = upstream instanceof URL ? upstream.origin : origin;
  const request = new Request(`${target}${message.url}`, {
    method: message.method,
    headers: endToEnd(Object.entries(message.headers)),
    body: sent.length > 0 ? sent : undefined,
    redirect: 'manual',
  });
  const response = await (upstream instanceof URL ? fetch(request) : upstream(request));
  // Links lead back through the relay, because only the slot's origin is trusted.
  const relinked = (text: string): string => text.replaceAll(target, origin);
  const headers = Object.fromEntries(
    endToEnd(response.headers).map(([name, value]) => [name, relinked(value)]),
  );
  const isJson = headers['content-type']?.includes('json');
  const body = isJson
    ? Buffer.from(relinked(await response.text()))
    : Buffer.from(await response.arrayBuffer());
  return { status: response.status, headers, body };
}

function head(firstLine: string, headers: object): string {
  const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`);
  return `${firstLine}\r\n${lines.join('')}\r\n`;
}

/** Joins a WebSocket to the mock's, and ends it after `limit` bytes from there. Gives how many passed. */
async function tunnel(
  upstream: URL,
  message: IncomingMessage,
  client: Socket,
  limit: number,
): Promise<number> {
  const mock = connect(Number(upstream.port), upstream.hostname);
  let passed = 0;
  mock.write(head(`GET ${message.url} HTTP/1.1`, message.headers));
  client.on('close', () => mock.destroy()).pipe(mock);
  mock.on('error', () => client.destroy());
  mock.on('data', (chunk: Buffer) => {
    client.write(chunk.subarray(0, limit - passed));
    passed += chunk.length;
    if (passed >= limit) mock.destroy();
  });
  await new Promise((resolve) => mock.on('close', resolve));
  client.end();
  return passed;
}

export async function startRelay(upstream: Upstream): Promise<Relay> {
  const server = createServer({ keepAliveTimeout: 0 }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const sockets = new Map<Socket, Promise<unknown>>();
  /** A socket's replies have no length, so a cut comes at half the length of the last whole one. */
  let lastSocketLength = Promise.resolve(0);

  function faultFor({ socket, url = '/', headers }: IncomingMessage, method: string): Fault | undefined {
    const closed = sockets.get(socket) as Promise<unknown>;
    return relay.intercept({ method, path: url, authorization: headers.authorization, closed });
  }

  server.on('connection', (socket) => {
    sockets.set(socket, new Promise((resolve) => socket.on('close', resolve).on('end', resolve)));
  });

  server.on('request', async (message: IncomingMessage, response: ServerResponse) => {
    const fault = faultFor(message, message.method ?? 'GET');
    if (fault === 'hang') return void message.resume();
    const answering =
      typeof fault === 'object' ? buffer(message).then(() => fault) : forward(upstream, origin, message);
    const { status, headers, body } = await answering.catch((error: unknown) =>
      jsonReply({ message: `The suite's provider failed: ${messageOf(error)}` }, 400),
    );
    response.writeHead(status, { ...headers, 'content-length': body.length });
    if (fault === 'cut') response.write(body.subarray(0, body.length >> 1), () => response.destroy());
    else response.end(body);
  });

  server.on('upgrade', async (message: IncomingMessage, client: Socket) => {
    client.on('error', () => client.destroy());
    const fault = faultFor(message, 'SOCKET');
    if (fault === 'hang') return void client.resume();
    if (typeof fault === 'object' || !(upstream instanceof URL)) {
      const unserved = jsonReply(
        { message: 'A WebSocket needs a mock server. Give the suite its baseUrl' },
        400,
      );
      const { status, headers, body } = typeof fault === 'object' ? fault : unserved;
      client.write(
        head(`HTTP/1.1 ${status} -`, { ...headers, 'content-length': body.length, connection: 'close' }),
      );
      return void client.resume().end(body);
    }
    if (fault === 'cut') await tunnel(upstream, message, client, (await lastSocketLength) >> 1);
    else lastSocketLength = tunnel(upstream, message, client, Number.POSITIVE_INFINITY);
  });

  const relay: Relay = {
    baseUrl: upstream instanceof URL ? `${origin}${upstream.pathname.replace(/\/$/, '')}` : origin,
    intercept: () => undefined,
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      for (const socket of sockets.keys()) socket.destroy();
      await closed;
    },
  };
  return relay;
}
