import { context, metrics, trace } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import { MeterProvider, MetricReader } from '@opentelemetry/sdk-metrics';
import {
  BasicTracerProvider,
  InMemorySpanExporter,
  SimpleSpanProcessor,
} from '@opentelemetry/sdk-trace-base';
import { onTestFinished } from 'vitest';
import { type RigOptions, rig } from '../support/rig.js';

class OnDemandReader extends MetricReader {
  async onForceFlush() {}
  async onShutdown() {}
}

/** A rig under the real SDK, with all that it exports and logs. */
export async function observedRig(options: RigOptions = {}) {
  const exporter = new InMemorySpanExporter();
  const reader = new OnDemandReader();
  context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
  trace.setGlobalTracerProvider(
    new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }),
  );
  metrics.setGlobalMeterProvider(new MeterProvider({ readers: [reader] }));
  onTestFinished(() => {
    for (const api of [context, trace, metrics]) api.disable();
  });

  const lines = [];
  const at = (level: string) => (fields, message) => void lines.push({ level, message, ...fields });
  const logger = { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') };

  const spans = (name?: string) => exporter.getFinishedSpans().filter((span) => !name || span.name === name);
  /** The names under a span, or of the roots, in the order of their ends. */
  const tree = (parentId?: string) =>
    spans()
      .filter((span) => span.parentSpanContext?.spanId === parentId)
      .map((span) => {
        const children = tree(span.spanContext().spanId);
        return children.length > 0 ? { [span.name]: children } : span.name;
      });

  const allMetrics = async () =>
    (await reader.collect()).resourceMetrics.scopeMetrics.flatMap((one) => one.metrics);
  /** A counter's sums, or a histogram's counts, by the value of one attribute. */
  async function totals(name: string, attribute: string) {
    const sums = {};
    const metric = (await allMetrics()).find(({ descriptor }) => descriptor.name === name);
    for (const { attributes, value } of metric?.dataPoints ?? []) {
      const key = attributes[attribute] ?? 'none';
      sums[key] = (sums[key] ?? 0) + (value.count ?? value);
    }
    return sums;
  }

  const everything = async () =>
    JSON.stringify([
      spans().map(({ name, attributes, events, links, status }) => [name, attributes, events, links, status]),
      await allMetrics(),
      lines,
    ]);

  const host = await rig({ logger, slot: 'pricing = { perCall = 0.25 }', ...options });
  return { ...host, lines, spans, tree, totals, everything };
}
