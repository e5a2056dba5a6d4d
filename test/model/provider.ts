import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { setImmediate } from 'node:timers/promises';
import { samplePng, sampleVideo, sampleWav } from '../../runtime/testing/sample-media.js';
import { DAY_MS } from './clock.js';

const SAMPLES = { image: samplePng, video: sampleVideo, speech: sampleWav };

export type Kind = keyof typeof SAMPLES;
export type Step = 'submit' | 'poll' | 'download';

/** How a wire gets its files, as the steps that it takes. */
export const STYLES = {
  direct: ['submit'],
  task: ['submit', 'poll', 'download'],
  'self-polling': ['submit', 'poll', 'download'],
  'one-time-links': ['submit', 'download'],
} satisfies Record<string, Step[]>;
export type Style = keyof typeof STYLES;

/** What can go wrong, with the step at which it does. Only `refused` is free. */
export const FAULTS = {
  refused: 'submit',
  'reply dropped': 'submit',
  'poll denied': 'poll',
  'job failed': 'poll',
  'last file unavailable': 'download',
  'links dead': 'download',
} satisfies Record<string, Step>;
export type Fault = keyof typeof FAULTS;

export interface OrderForm {
  kind: Kind;
  style: Style;
  text: string;
  n: number;
}

/** One line of the bill. */
export interface Order extends OrderForm {
  account: string;
  placedAt: number;
  files: Uint8Array[];
  /** The provider has no more to give, or the client has lost the means to ask for it. */
  isLost: boolean;
}

export const isExpired = ({ placedAt }: Order) => Date.now() - placedAt >= DAY_MS;

export type Provider = Awaited<ReturnType<typeof startProvider>>;

/** A provider that bills each order, and keeps it for a day for the account that placed it. A key is `<account>-<anything>`. */
export async function startProvider(onOrder: (order: Order) => void) {
  const orders: Order[] = [];
  const deadPaths = new Set<string>();
  /** The orders of which the client may have something in memory only, and nowhere else. */
  const unsaved = new Set<Order>();
  let fault: Fault | undefined;
  let hold: { step: Step; onReached(): void; released: Promise<void> } | undefined;

  /** A fault strikes once, so of a split request it hits one part. */
  function strikes(name: Fault) {
    if (fault !== name) return false;
    fault = undefined;
    return true;
  }

  async function waitIfHeld(step: Step) {
    if (hold?.step !== step) return;
    hold.onReached();
    await hold.released;
  }

  const pathsOf = (order: Order) => order.files.map((_, at) => `/download/${orders.indexOf(order)}/${at}`);
  const linksOf = (order: Order) => ({ links: pathsOf(order).map((path) => url + path) });

  async function submit(form: OrderForm, account: string) {
    if (strikes('refused')) return 401;
    const files = Array.from({ length: form.n }, (_, at) => SAMPLES[form.kind](`${orders.length} ${at}`));
    const order = { ...form, account, files, placedAt: Date.now(), isLost: strikes('reply dropped') };
    const id = orders.push(order) - 1;
    unsaved.add(order);
    onOrder(order);
    await waitIfHeld('submit');
    if (order.isLost) return 'hang up';
    if (form.style === 'direct') return { files: files.map((file) => Buffer.from(file).toString('base64')) };
    return form.style === 'one-time-links' ? linksOf(order) : { id };
  }

  function poll(order: Order, path: string) {
    if (strikes('poll denied')) {
      // Nobody but the wire knows such a job's id.
      order.isLost ||= order.style === 'self-polling';
      return 401;
    }
    if (strikes('job failed')) {
      order.isLost = true;
      deadPaths.add(path);
    }
    return deadPaths.has(path) ? 422 : linksOf(order);
  }

  function download(order: Order, path: string) {
    const index = pathsOf(order).indexOf(path);
    if (index === order.n - 1 && strikes('last file unavailable')) return 503;
    if (strikes('links dead')) {
      order.isLost = true;
      for (const link of pathsOf(order)) deadPaths.add(link);
    }
    if (deadPaths.has(path)) return 404;
    if (order.style === 'one-time-links') {
      deadPaths.add(path);
      unsaved.add(order);
    }
    return order.files[index];
  }

  const spentLinks = (order: Order) => pathsOf(order).some((path) => deadPaths.has(path));

  async function answer(request: IncomingMessage, response: ServerResponse) {
    const { url: path = '', headers } = request;
    const [account] = `${headers.authorization}`.slice('Bearer '.length).split('-');
    const [, step, id] = path.split('/') as [string, Step, string];
    if (step === 'submit') return submit((await json(request)) as OrderForm, account);

    const order = orders[Number(id)];
    // A task is saved before its first poll, and links before their first download.
    if (step === 'poll' ? order.style === 'task' : !spentLinks(order)) unsaved.delete(order);
    await waitIfHeld(step);
    if (response.destroyed) return 'hang up';
    if (order.account !== account || isExpired(order)) return 404;
    return step === 'poll' ? poll(order, path) : download(order, path);
  }

  const server = createServer({ keepAliveTimeout: 0 }, async (request, response) => {
    // It fails only where the client left in the middle of its request.
    const reply = await answer(request, response).catch(() => 'hang up' as const);
    if (reply === 'hang up') response.destroy();
    // So long a wait is left to the caller, and the failure shows at once.
    else if (typeof reply === 'number') response.writeHead(reply, { 'retry-after': 3600 }).end('{}');
    else response.end(reply instanceof Uint8Array ? reply : JSON.stringify(reply));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  return {
    url,
    orders,
    /** Arms a fault, and holds every request of a step, until `calmDown`. Resolves when one is held. */
    plan(planned: Fault | undefined, step: Step | undefined) {
      const released = new AbortController();
      fault = planned;
      unsaved.clear();
      const reached = new Promise<void>((onReached) => {
        hold = step && { step, onReached, released: once(released.signal, 'abort').then(() => {}) };
      });
      return { reached, release: () => released.abort() };
    },
    calmDown() {
      fault = hold = undefined;
    },
    /** The client was cut off, so what it had not saved is gone. */
    async noteCutOff() {
      // Its last requests, and the end of its connections, may still be in the sockets.
      for (let turn = 0; turn < 10; turn++) await setImmediate();
      for (const order of unsaved) order.isLost = true;
    },
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}
