import { once } from 'node:events';
import {
  createServer,
  type IncomingHttpHeaders,
  type IncomingMessage,
  type Server,
  ServerResponse,
} from 'node:http';
import type { AddressInfo, Socket } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { sha256 } from '../../core/store/bytes.js';

/** What a request to the mock provider is for. */
export type MockStep = 'submit' | 'poll' | 'download';

/** A request that the mock provider received. */
export interface MockRequest {
  step: MockStep;
  method: string;
  /** With the query string. */
  path: string;
  headers: IncomingHttpHeaders;
  /**
   * The JSON object, or the fields of a form. A form's `name[]` fields are a list under `name`,
   * and its files are `{ fileName, mimeType, size, sha256 }`.
   */
  body: Record<string, unknown>;
}

async function describeFile(file: File): Promise<object> {
  const hash = sha256(new Uint8Array(await file.arrayBuffer()));
  return { fileName: file.name, mimeType: file.type, size: file.size, sha256: hash };
}

async function parseBody(bytes: Buffer, type = ''): Promise<MockRequest['body']> {
  if (!type.startsWith('multipart/')) return bytes.length > 0 ? { ...JSON.parse(bytes.toString()) } : {};
  const form = await new Response(bytes, { headers: { 'content-type': type } }).formData();
  const fields = new Map<string, unknown>();
  for (const name of new Set(form.keys())) {
    const values = await Promise.all(
      form.getAll(name).map((value) => (typeof value === 'string' ? value : describeFile(value))),
    );
    fields.set(name.replace(/\[\]$/, ''), name.endsWith('[]') ? values : values[0]);
  }
  return Object.fromEntries(fields);
}

function stepOf(method: string, path: string): MockStep {
  if (method === 'POST') return 'submit';
  return path.startsWith('/files/') ? 'download' : 'poll';
}

/** A body that cannot be parsed counts as empty, so the route names the fields that it misses. */
export async function readRequest(message: IncomingMessage): Promise<MockRequest> {
  const { method = 'GET', url: path = '/', headers } = message;
  const body = await parseBody(await buffer(message), headers['content-type']).catch(() => ({}));
  return { step: stepOf(method, path), method, path, headers, body };
}

export interface Reply {
  status: number;
  headers: Record<string, string>;
  body: Uint8Array;
}

export function bytesReply(type: string, body: Uint8Array, status = 200): Reply {
  return { status, headers: { 'content-type': type }, body };
}

export function jsonReply(value: object, status = 200): Reply {
  return bytesReply('application/json', Buffer.from(JSON.stringify(value)), status);
}

export function htmlReply(title: string, status: number): Reply {
  return bytesReply('text/html', Buffer.from(`<html><body><h1>${title}</h1></body></html>`), status);
}

/** A reply that `isCut` breaks off after half of its body. */
export function sendReply(response: ServerResponse, { status, headers, body }: Reply, isCut: boolean): void {
  response.writeHead(status, { ...headers, 'content-length': body.length });
  if (isCut) response.write(body.subarray(0, body.length >> 1), () => response.destroy());
  else response.end(body);
}

/** Answers a request for a WebSocket with an ordinary reply. */
export function refuseUpgrade(message: IncomingMessage, socket: Socket, reply: Reply): void {
  const response = new ServerResponse(message).setHeader('connection', 'close');
  response.on('finish', () => socket.end()).assignSocket(socket.resume());
  sendReply(response, reply, false);
}

/** Starts a server on a free port of 127.0.0.1. `close` ends its connections too. */
export async function listen(): Promise<{ server: Server; origin: string; close(): Promise<void> }> {
  // Closing an idle connection just as a client reuses it would be a fault that nobody asked for.
  const server = createServer({ keepAliveTimeout: 0 }).listen(0, '127.0.0.1');
  const sockets = new Set<Socket>();
  server.on('connection', (socket) => {
    sockets.add(socket.on('error', () => {}).on('close', () => sockets.delete(socket)));
  });
  await once(server, 'listening');
  async function close(): Promise<void> {
    const closed = new Promise((resolve) => server.close(resolve));
    for (const socket of sockets) socket.destroy();
    await closed;
  }
  return { server, origin: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, close };
}
