import type { IncomingMessage, ServerResponse } from 'node:http';
import { connect, type Socket } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { messageOf } from '../../../sdk/errors.js';
import type { MediaErrorCode } from '../../../sdk/index.js';
import {
  bytesReply,
  htmlReply,
  jsonReply,
  listen,
  type Reply,
  refuseUpgrade,
  sendReply,
} from '../mock/http.js';

/** Given to the wire as its key, and then looked for in all that comes back. */
export const MARKER_KEY = 'marker-key-5f1c9e7a3b';

/** A reply in place of the provider's, half of the provider's own, or none at all. */
export type Fault = Reply | 'cut' | 'hang';

export interface BadReply {
  name: string;
  fault: Fault;
  /** What a submit that meets it may fail with. */
  codes: readonly MediaErrorCode[];
  /** Set where a poll may take it for the provider's word that the job has failed. */
  mayEndTask?: true;
}

const UNREADABLE = ['PROVIDER_FAILED', 'PROVIDER_REFUSED', 'INVALID_MEDIA', 'OUTCOME_UNKNOWN'] as const;

/** It quotes the key, as some providers do. */
function errorReply(status: number): Reply {
  const reply = jsonReply({ error: { message: `Nothing was made for ${MARKER_KEY}.` } }, status);
  // Longer than the transport waits, so the wire sees the reply at once.
  if (status >= 429) reply.headers['retry-after'] = '3600';
  return reply;
}

export const BAD_REPLIES: readonly BadReply[] = [
  { name: 'a web page with status 200', fault: htmlReply(`Sign in, ${MARKER_KEY}`, 200), codes: UNREADABLE },
  { name: 'an error object with status 200', fault: errorReply(200), codes: UNREADABLE, mayEndTask: true },
  { name: 'an empty object', fault: jsonReply({}), codes: UNREADABLE, mayEndTask: true },
  { name: 'an empty body', fault: bytesReply('application/json', new Uint8Array()), codes: UNREADABLE },
  { name: 'a reply that breaks off', fault: 'cut', codes: ['OUTCOME_UNKNOWN'] },
  { name: 'status 401', fault: errorReply(401), codes: ['PROVIDER_REFUSED'] },
  { name: 'status 429', fault: errorReply(429), codes: ['RATE_LIMITED'] },
  { name: 'status 500', fault: errorReply(500), codes: ['OUTCOME_UNKNOWN'] },
];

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

const NO_SOCKETS = jsonReply({ message: 'A WebSocket needs a mock server. Give the suite its baseUrl' }, 400);

/** Joins a WebSocket to the mock's, and ends it after `limit` bytes from there. Gives how many passed. */
async function tunnel(
  upstream: URL,
  message: IncomingMessage,
  client: Socket,
  limit: number,
): Promise<number> {
  const mock = connect(Number(upstream.port), upstream.hostname);
  let passed = 0;
  const fields = Object.entries(message.headers).map(([name, value]) => `${name}: ${value}\r\n`);
  mock.write(`GET ${message.url} HTTP/1.1\r\n${fields.join('')}\r\n`);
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
  const { server, origin, close } = await listen();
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
    const reply = await answering.catch((error: unknown) =>
      jsonReply({ message: `The suite's provider failed: ${messageOf(error)}` }, 400),
    );
    sendReply(response, reply, fault === 'cut');
  });

  server.on('upgrade', async (message: IncomingMessage, client: Socket) => {
    const fault = faultFor(message, 'SOCKET');
    if (fault === 'hang') return void client.resume();
    if (typeof fault === 'object') return refuseUpgrade(message, client, fault);
    if (!(upstream instanceof URL)) return refuseUpgrade(message, client, NO_SOCKETS);
    if (fault === 'cut') await tunnel(upstream, message, client, (await lastSocketLength) >> 1);
    else lastSocketLength = tunnel(upstream, message, client, Number.POSITIVE_INFINITY);
  });

  const relay: Relay = {
    baseUrl: upstream instanceof URL ? `${origin}${upstream.pathname.replace(/\/$/, '')}` : origin,
    intercept: () => undefined,
    close,
  };
  return relay;
}
