import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { onTestFinished } from 'vitest';

/** Stands before the test server at `url` until the test ends, and counts what the server sends. */
export async function startRelay(url: string) {
  const target = new URL(url);
  const links = new Set<{ sockets: Socket[]; silent: boolean }>();
  const counts = { connections: 0, bytesDown: 0, bytesLost: 0 };
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (near) => {
    const far = connect({ port: Number(target.port), host: target.hostname, noDelay: true });
    const link = { sockets: [near, far], silent: false };
    links.add(link);
    counts.connections += 1;
    for (const [from, to] of [
      [near, far],
      [far, near],
    ] as const) {
      from.on('data', (chunk) => {
        if (link.silent) counts.bytesLost += chunk.length;
        else to.write(chunk);
        if (from === far) counts.bytesDown += chunk.length;
      });
      for (const event of ['end', 'error']) from.on(event, () => link.silent || to.end());
    }
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => {
    server.close();
    for (const { sockets } of links) for (const socket of sockets) socket.destroy();
  });

  const relayed = new URL(url);
  relayed.host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    url: relayed.href,
    counts,
    /** The open connections pass nothing more, not even their end. New ones work. */
    silence() {
      for (const link of links) link.silent = true;
    },
  };
}
