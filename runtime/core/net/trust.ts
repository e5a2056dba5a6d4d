import { unescape as percentDecode } from 'node:querystring';
import ipaddr from 'ipaddr.js';
import { MediaError } from '../../../sdk/errors.js';
import { redactSecrets } from '../../../sdk/redact-secrets.js';
import type { SlotTrust } from './contract.js';

/** Reads any spelling of an address, and sees through IPv6 forms that only carry an IPv4 one. */
function parseAddress(host: string): ipaddr.IPv4 | ipaddr.IPv6 | undefined {
  const bare = host.replace(/^\[|\]$/g, '');
  if (!ipaddr.isValid(bare)) return undefined;
  const address = ipaddr.process(bare);
  const bytes = address.toByteArray();
  if (address.range() === '6to4') return new ipaddr.IPv4(bytes.slice(2, 6));
  const isNat64 = address.kind() === 'ipv6' && address.match(ipaddr.parseCIDR('64:ff9b::/96'));
  return isNat64 ? new ipaddr.IPv4(bytes.slice(12)) : address;
}

/** Whether an IP address is one of the public internet. Anything that is no address is not. */
export function isPublicAddress(text: string): boolean {
  const address = parseAddress(text);
  if (address?.range() !== 'unicast') return false;
  // ipaddr.js calls unassigned space unicast too, but only this block is routed.
  return address.kind() === 'ipv4' || address.match(ipaddr.parseCIDR('2000::/3'));
}

/** Whether a URL's `hostname` names this machine. */
export function isLoopbackHost(hostname: string): boolean {
  return /(^|\.)localhost\.?$/.test(hostname) || parseAddress(hostname)?.range() === 'loopback';
}

/** Parses a URL that is about to be requested. A WebSocket URL becomes that of its handshake. */
export function parseUrl(text: string | URL, base?: URL): URL {
  const url = URL.parse(String(text), base?.href);
  if (!url) {
    const remedy = "It must be a whole URL that starts with https://. Check the link, or the slot's baseUrl.";
    throw new MediaError('URL_NOT_ALLOWED', `The address is not a URL. ${remedy}`);
  }
  if (/^wss?:$/.test(url.protocol)) url.protocol = url.protocol.replace('ws', 'http');
  if (/^https?:$/.test(url.protocol)) return url;
  throw new MediaError('URL_NOT_ALLOWED', `A ${url.protocol} URL cannot be fetched. Use https.`);
}

/** Names only the origin, because the rest of a link is often its secret. */
export function notAllowed(target: string, reason: string): MediaError {
  const remedy =
    "If you trust it, add its origin to allowOrigins, on the slot or in the runtime's network option.";
  return new MediaError('URL_NOT_ALLOWED', `${target} is not allowed: ${reason}. ${remedy}`);
}

/** Checks a URL that is not from configuration. Its host name is checked again once it is resolved. */
export function requirePublicUrl(url: URL): void {
  const { hostname, origin } = url;
  if (isLoopbackHost(hostname) || (parseAddress(hostname) && !isPublicAddress(hostname))) {
    throw notAllowed(origin, 'it is not a public address');
  }
  if (url.protocol !== 'https:') throw notAllowed(origin, 'it does not use https');
  if (url.username || url.password) throw notAllowed(origin, 'the URL holds a user name or password');
}

const CREDENTIAL_HEADERS = ['authorization', 'proxy-authorization', 'cookie', 'x-api-key'];

/** Where a request goes, and what it may carry there. */
export interface Destination {
  url: URL;
  headers: Headers;
  /** Configuration vouches for the origin, so its address need not be public. */
  trusted: boolean;
}

/** The rules for one exchange or download. */
export interface Trust {
  /** Throws `URL_NOT_ALLOWED`, or tells whether configuration vouches for the URL. */
  check(url: URL): boolean;
  /** Checks the URL, and withholds credentials unless it is on the slot's origin. */
  admit(target: URL, given: Headers): Destination;
}

export function createTrust(hostOrigins: readonly string[], slot?: SlotTrust): Trust {
  const slotOrigin = slot?.baseUrl ? parseUrl(slot.baseUrl).origin : undefined;
  const allowed = [...hostOrigins, ...(slot?.allowOrigins ?? [])];
  // With no `baseUrl`, the first origin that the wire sends credentials to is taken as the provider's.
  let home = slotOrigin;

  const holdsKey = (value: string): boolean =>
    value === slot?.apiKey || redactSecrets(value, [slot?.apiKey ?? '']) !== value;

  const isCredential = ([name, value]: [string, string]): boolean =>
    CREDENTIAL_HEADERS.includes(name) || Object.hasOwn(slot?.headers ?? {}, name) || holdsKey(value);

  function check(url: URL): boolean {
    const trusted = url.origin === slotOrigin || allowed.includes(url.origin);
    if (!trusted) requirePublicUrl(url);
    return trusted;
  }

  function admit(target: URL, given: Headers): Destination {
    const trusted = check(target);
    const url = new URL(target);
    const headers = new Headers(given);
    const secretHeaders = [...headers].filter(isCredential);
    const secretParams = [...url.searchParams].filter(([, value]) => value === slot?.apiKey);
    if (secretHeaders.length + secretParams.length > 0) home ??= url.origin;
    if (url.origin !== home) {
      for (const [name] of secretHeaders) headers.delete(name);
      for (const [name] of secretParams) url.searchParams.delete(name);
    }
    moveUserInfo(url, headers);
    return { url, headers, trusted };
  }

  return { check, admit };
}

/** `fetch` refuses a URL with a user name, which is how people write a server behind basic authentication. */
function moveUserInfo(url: URL, headers: Headers): void {
  if (!url.username && !url.password) return;
  const login = Buffer.from(percentDecode(`${url.username}:${url.password}`)).toString('base64');
  if (!headers.has('authorization')) headers.set('authorization', `Basic ${login}`);
  url.username = '';
  url.password = '';
}
