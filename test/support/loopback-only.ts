// Keeps a test process on this machine: any other connection or name lookup fails before a packet leaves.
// Vitest loads it as a setup file; a child process takes it with `--import tsx --import <this file>`.
import dns from 'node:dns';
import { syncBuiltinESMExports } from 'node:module';
import { BlockList, isIP, type LookupFunction, Socket, type TcpNetConnectOpts } from 'node:net';

const loopback = new BlockList();
loopback.addSubnet('127.0.0.0', 8);
loopback.addAddress('::1', 'ipv6');

const isLoopback = (address: string) => loopback.check(address, isIP(address) === 6 ? 'ipv6' : 'ipv4');
const needsNoServer = (name: string) => !name || name === 'localhost' || isIP(name) !== 0;
const refusal = (code: string, target: string) =>
  Object.assign(new Error(`${code} ${target}: tests may reach loopback only`), { code });

type Method = (this: unknown, ...args: unknown[]) => unknown;

function guardQueries(api: object, refuse: (error: Error, args: unknown[]) => unknown) {
  const methods = api as Record<string, Method>;
  for (const name of Object.keys(dns.promises).filter((key) => /^(lookup|resolve|reverse)/.test(key))) {
    const original = methods[name];
    if (!original) continue;
    methods[name] = function (...args) {
      if (name === 'lookup' && needsNoServer(args[0] as string)) return original.apply(this, args);
      return refuse(refusal('ENOTFOUND', String(args[0])), args);
    };
  }
}

for (const api of [dns, dns.Resolver.prototype]) {
  guardQueries(api, (error, args) => process.nextTick(args.at(-1) as Method, error));
}
for (const api of [dns.promises, dns.promises.Resolver.prototype]) {
  guardQueries(api, (error) => Promise.reject(error));
}
syncBuiltinESMExports();

function confined(options: TcpNetConnectOpts): TcpNetConnectOpts {
  const host = options.host || 'localhost';
  if (isIP(host) && isLoopback(host)) return options;
  const lookup: LookupFunction = (name, lookupOptions, done) => {
    if (isIP(host)) return process.nextTick(done, refusal('ECONNREFUSED', host));
    (options.lookup ?? (dns.lookup as LookupFunction))(name, lookupOptions, (error, found, family) => {
      if (error) return done(error, found, family);
      const addresses = typeof found === 'string' ? [found] : found.map(({ address }) => address);
      done(addresses.every(isLoopback) ? null : refusal('ECONNREFUSED', addresses.join()), found, family);
    });
  };
  // Node skips the lookup for a literal address, so a name stands in for it.
  return { ...options, host: isIP(host) ? 'refused.invalid' : host, lookup };
}

const connect = Socket.prototype.connect as Method;
(Socket.prototype as { connect: unknown }).connect = function (this: Socket, ...given: unknown[]) {
  // `net.connect` passes its arguments on as one array.
  const args: unknown[] = Array.isArray(given[0]) ? given[0] : given;
  const [target, host] = args;
  const isPath = typeof target === 'string' ? Number.isNaN(Number(target)) : Object(target).path;
  if (isPath) return connect.apply(this, given);
  const options =
    typeof target === 'object' ? target : { port: target, host: typeof host === 'string' && host };
  const listeners = args.filter((arg) => typeof arg === 'function');
  return connect.call(this, confined(options as TcpNetConnectOpts), ...listeners);
};
