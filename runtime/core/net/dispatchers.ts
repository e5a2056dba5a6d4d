import dns from 'node:dns/promises';
import { isIP, type LookupFunction } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Dispatcher } from 'undici';
import { MediaError } from '../../../sdk/errors.js';
import { type Destination, isLoopbackHost, isPublicAddress, notAllowed } from './trust.js';

/** Behind a proxy there may be no name server, and then a lookup only ends by timing out. */
const ADVISORY_LOOKUP_MS = 2000;

/** Gives the IP addresses of a host name. */
export type Resolver = (hostname: string) => Promise<string[]>;

export interface DispatcherOptions {
  /** Carries all traffic instead of the built-in agents and the proxy. Its owner closes it. */
  dispatcher?: Dispatcher;
  /** Where `HTTP_PROXY`, `HTTPS_PROXY` and `NO_PROXY` come from. Default: `process.env`. */
  env?: Record<string, string | undefined>;
  resolver?: Resolver;
}

async function systemResolver(hostname: string): Promise<string[]> {
  return (await dns.lookup(hostname, { all: true })).map(({ address }) => address);
}

function requirePublic(hostname: string, addresses: string[]): string[] {
  if (addresses.every(isPublicAddress)) return addresses;
  throw notAllowed(hostname, 'it resolves to an address that is not public');
}

/** The socket connects to the very addresses that `resolve` gave, so a name cannot change after its check. */
function lookupWith(resolve: Resolver): LookupFunction {
  return (hostname, options, done) => {
    resolve(hostname).then(
      (addresses) => {
        const [first] = addresses;
        if (first === undefined) return done(new Error(`${hostname} has no address`), []);
        if (!options.all) return done(null, first, isIP(first));
        done(
          null,
          addresses.map((address) => ({ address, family: isIP(address) })),
        );
      },
      (error: Error) => done(error, []),
    );
  };
}

export interface Dispatchers {
  /** Chooses the connection pool for a request. */
  to(destination: Destination): Promise<Dispatcher>;
  close(): Promise<void>;
}

export function createDispatchers(options: DispatcherOptions): Dispatchers {
  const { dispatcher, env = process.env, resolver = systemResolver } = options;
  const agents = new Map<string, Dispatcher>();
  const variable = (name: string): string => (env[name.toLowerCase()] || env[name] || '').trim();
  const hasProxy = Boolean(variable('HTTP_PROXY') || variable('HTTPS_PROXY'));

  function proxyUrl(name: string): string {
    const value = variable(name);
    const url = value === '' || value.includes('://') ? value : `http://${value}`;
    if (url === '' || (/^(https?|socks5?):/i.test(url) && URL.canParse(url))) return url;
    throw new MediaError(
      'CONFIG_ERROR',
      `${name} is not a proxy's URL. Write it as http://host:port, or unset it.`,
    );
  }

  /** A proxy or a host's dispatcher resolves names itself, so the only possible check is a look-up beforehand. */
  async function checkAhead(hostname: string): Promise<void> {
    const lookup = resolver(hostname).catch(() => []);
    requirePublic(hostname, await Promise.race([lookup, sleep(ADVISORY_LOOKUP_MS, [], { ref: false })]));
  }

  async function to({ url, trusted }: Destination): Promise<Dispatcher> {
    if (!trusted && (dispatcher || hasProxy)) await checkAhead(url.hostname);
    if (dispatcher) return dispatcher;
    const { Agent, EnvHttpProxyAgent } = await import('undici');
    const direct = !hasProxy || isLoopbackHost(url.hostname);
    // Separate pools, so that a guarded request never reuses a socket that was opened unchecked.
    const pool = `${direct ? 'direct' : 'proxied'} ${trusted ? 'trusted' : 'guarded'}`;
    let agent = agents.get(pool);
    if (!agent) {
      const lookup = lookupWith(
        trusted ? resolver : async (name) => requirePublic(name, await resolver(name)),
      );
      agent = direct
        ? new Agent({ connect: { lookup } })
        : new EnvHttpProxyAgent({
            connect: { lookup },
            httpProxy: proxyUrl('HTTP_PROXY'),
            httpsProxy: proxyUrl('HTTPS_PROXY'),
            noProxy: variable('NO_PROXY'),
          });
      agents.set(pool, agent);
    }
    return agent;
  }

  async function close(): Promise<void> {
    await Promise.all([...agents.values()].map((agent) => agent.destroy()));
  }

  return { to, close };
}
