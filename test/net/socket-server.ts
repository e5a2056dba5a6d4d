import { createHash } from 'node:crypto';
import type { Server } from 'node:http';
import type { Duplex } from 'node:stream';
import { onTestFinished } from 'vitest';

export const TEXT = 1;
export const BINARY = 2;
export const CLOSE = 8;

/** A short, unmasked WebSocket frame. */
export const frame = (opcode: number, payload = '') =>
  Buffer.concat([Buffer.from([0x80 | opcode, payload.length]), Buffer.from(payload, 'latin1')]);

/** Completes each WebSocket handshake, then hands over the raw socket. */
export function acceptSockets(server: Server, talk: (socket: Duplex) => unknown) {
  server.on('upgrade', (request, socket) => {
    onTestFinished(() => void socket.destroy());
    const accept = createHash('sha1')
      .update(`${request.headers['sec-websocket-key']}258EAFA5-E914-47DA-95CA-C5AB0DC85B11`)
      .digest('base64');
    socket.on('error', () => {});
    socket.write(
      `HTTP/1.1 101 OK\r\nupgrade: websocket\r\nconnection: upgrade\r\nsec-websocket-accept: ${accept}\r\n\r\n`,
    );
    talk(socket);
  });
}
