import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { z } from 'zod';
import { Account, type MockProviderOptions } from './mock/account.js';
import { dashscopeRoutes } from './mock/dashscope-routes.js';
import { type Dialect, FAULT_STEPS, invalidRequest, type MockFault, refusal } from './mock/faults.js';
import {
  htmlReply,
  listen,
  type MockRequest,
  type MockStep,
  type Reply,
  readRequest,
  refuseUpgrade,
  sendReply,
} from './mock/http.js';
import { openaiRoutes, speakRealtime } from './mock/openai-routes.js';
import { type MockHold, type Plan, planHold, takeNext } from './request-plan.js';

export type { MockFault, MockHold, MockProviderOptions, MockRequest, MockStep };

/** A provider on loopback that speaks OpenAI's and DashScope's formats. Its media are placeholders. */
export interface MockProvider {
  /** The origin. It serves as a slot's `baseUrl` in either format. */
  readonly url: string;
  /** How many billable submits it has accepted. */
  readonly charges: number;
  /** Every request, in the order of arrival. */
  readonly requests: readonly MockRequest[];
  /** The charges for exactly this prompt, spoken text, or name of a transcribed file. */
  chargesFor(text: string): number;
  /** Applies a fault to the next `times` requests of a step, after those of earlier calls. */
  misbehave(step: MockStep, fault: MockFault, times?: number): void;
  /** Keeps the next `times` requests of a step (default 1) waiting, after it has charged for them. */
  hold(step: MockStep, times?: number): MockHold;
  /** Every link that exists now, a running task's included, answers 403 from here on. */
  expireLinks(): void;
  close(): Promise<void>;
}

/** Under OpenAI's own prefix, or Azure's. */
const REALTIME_PATH = /^(\/openai)?\/v1\/realtime(\?|$)/;

function dialectOf({ path }: MockRequest): Dialect {
  return path.startsWith('/api/') ? 'dashscope' : 'openai';
}

function carriesKey({ headers }: MockRequest, apiKey: string): boolean {
  return headers.authorization === `Bearer ${apiKey}` || headers['api-key'] === apiKey;
}

/** Starts a {@link MockProvider} on a free port of 127.0.0.1. Close it when the test ends. */
export async function startMockProvider(options: MockProviderOptions = {}): Promise<MockProvider> {
  const { server, origin: url, close } = await listen();
  const account = new Account(url, options);
  const routes = { openai: openaiRoutes(account), dashscope: dashscopeRoutes(account) };
  const requests: MockRequest[] = [];
  const faults: Plan<MockFault> = [];
  const holds: Plan<() => Promise<void>> = [];

  function refuse(request: MockRequest, planned: MockFault | undefined): Reply | undefined {
    const isStranger = options.apiKey && request.step !== 'download' && !carriesKey(request, options.apiKey);
    const fault = isStranger ? 'bad-key' : planned;
    return fault && refusal(fault, dialectOf(request), options.retryAfterSeconds ?? 0);
  }

  function answer(request: MockRequest, fault: MockFault | undefined): Reply {
    const dialect = dialectOf(request);
    const refused = refuse(request, fault);
    if (refused) return refused;
    if (request.step === 'download') return account.download(request.path, fault);
    try {
      return routes[dialect](request, fault);
    } catch (error) {
      if (error instanceof z.ZodError) return invalidRequest(dialect, z.prettifyError(error));
      throw error;
    }
  }

  server.on('request', async (message: IncomingMessage, response: ServerResponse) => {
    // A client that dies while it sends has asked for nothing.
    const request = await readRequest(message).catch(() => undefined);
    if (!request) return;
    requests.push(request);
    const fault = takeNext(faults, request.step);
    const reply = answer(request, fault);
    await takeNext(holds, request.step)?.();
    if (fault === 'drop') response.destroy();
    else if (fault === 'gateway-timeout') sendReply(response, htmlReply('Gateway Time-out', 504), false);
    else sendReply(response, reply, fault === 'cut');
  });

  server.on('upgrade', (message: IncomingMessage, socket: Socket) => {
    const { url: path = '/', headers } = message;
    const request: MockRequest = { step: 'submit', method: 'GET', path, headers, body: {} };
    requests.push(request);
    const fault = takeNext(faults, 'submit');
    const refused = REALTIME_PATH.test(path) ? refuse(request, fault) : answer(request, fault);
    if (refused) refuseUpgrade(message, socket, refused);
    else speakRealtime(account, request, socket, fault, () => takeNext(holds, 'submit')?.());
  });

  return {
    url,
    requests,
    get charges() {
      return account.charges;
    },
    chargesFor: (text) => account.bill.get(text) ?? 0,
    expireLinks: () => account.links.clear(),
    misbehave(step, fault, times = 1) {
      const steps = FAULT_STEPS[fault];
      if (steps && !steps.includes(step))
        throw new RangeError(`"${fault}" applies to ${steps.join(' and ')}.`);
      faults.push({ step, times, value: fault });
    },
    hold: (step, times = 1) => planHold(holds, step, times),
    close,
  };
}
