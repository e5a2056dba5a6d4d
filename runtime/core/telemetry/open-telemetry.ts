import { createRequire } from 'node:module';
import type * as OpenTelemetry from '@opentelemetry/api';
import type { Counter, Histogram, Meter, MeterProvider } from '@opentelemetry/api';

/** The name of our tracer and our meter. */
export const SCOPE = 'mediawire';

/** Where every copy of version 1 of the API keeps what an SDK has registered. */
const REGISTRY = Symbol.for('opentelemetry.js.api.1');

let api: typeof OpenTelemetry | undefined;

/** The API, if an SDK has registered a provider for the signal. Until then the package is not even loaded. */
export function apiFor(signal: 'trace' | 'metrics'): typeof OpenTelemetry | undefined {
  if (!(globalThis as { [REGISTRY]?: Record<string, unknown> })[REGISTRY]?.[signal]) return undefined;
  // Not `import()`: a call must not wait between being made and reading its request.
  api ??= createRequire(import.meta.url)('@opentelemetry/api');
  return api;
}

/** In seconds, from an empty queue to a long video. The SDK's default suits milliseconds. */
const BOUNDARIES = [0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 40, 80, 160, 320, 640];

type Instruments = Record<'calls' | 'attempts' | 'cost' | 'unknownOutcomes' | 'refusals', Counter> &
  Record<'queueDuration' | 'attemptDuration', Histogram>;

function createInstruments(meter: Meter): Instruments {
  const counter = (name: string, unit: string, description: string): Counter =>
    meter.createCounter(name, { unit, description });
  const seconds = (name: string, description: string): Histogram =>
    meter.createHistogram(name, { unit: 's', description, advice: { explicitBucketBoundaries: BOUNDARIES } });
  return {
    calls: counter('mediawire.calls', '{call}', 'Calls, by who answered or how they failed'),
    attempts: counter('mediawire.attempts', '{attempt}', 'Attempts, by how they ended'),
    cost: counter('mediawire.cost', '{currency}', 'What attempts cost, or may have cost'),
    unknownOutcomes: counter('mediawire.unknown_outcomes', '{attempt}', 'Attempts whose outcome is unknown'),
    refusals: counter('mediawire.refusals', '{refusal}', 'Refusals by a budget, cacheOnly or a provider'),
    queueDuration: seconds('mediawire.queue.duration', 'The wait before a request may be sent'),
    attemptDuration: seconds(
      'gen_ai.client.inference.duration',
      'The time that a process spent on an attempt',
    ),
  };
}

// An instrument stays with the provider that made it, and a host may register another.
const made = new WeakMap<MeterProvider, Instruments>();

/** Nothing, where no SDK collects metrics. */
export function instruments(): Instruments | undefined {
  const provider = apiFor('metrics')?.metrics.getMeterProvider();
  if (!provider) return undefined;
  if (!made.has(provider)) made.set(provider, createInstruments(provider.getMeter(SCOPE)));
  return made.get(provider);
}

export function secondsSince(start: number): number {
  return (performance.now() - start) / 1000;
}
