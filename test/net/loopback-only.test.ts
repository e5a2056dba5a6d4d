import { Resolver } from 'node:dns/promises';
import { once } from 'node:events';
import { connect } from 'node:net';
import { expect, it } from 'vitest';
import { scripted, stopped } from './harness.js';

// Both tests aim at a port of our own, so even a broken guard would send nothing off this machine.
it('refuses a connection to an address outside loopback', async () => {
  const port = Number(new URL((await scripted()).url).port);
  await expect(once(connect(port, '0.0.0.0'), 'connect')).rejects.toThrow('loopback only');
});

it('refuses to ask a name server', async () => {
  const resolver = new Resolver();
  resolver.setServers([new URL(await stopped()).host]);
  await expect(resolver.resolve4('provider.test')).rejects.toThrow('loopback only');
});
