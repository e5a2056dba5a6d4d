import { createRuntime } from 'mediawire';
import { onTestFinished } from 'vitest';

/** A runtime with no slots, that lives as long as the current test. */
export async function openRuntime(options: Parameters<typeof createRuntime>[0]) {
  const runtime = await createRuntime({ config: { toml: '' }, ...options });
  onTestFinished(() => runtime.close());
  const { files, store } = runtime;
  if (!files) throw new Error('The runtime has no file store.');
  const cleanUp = async () => (await store.cleanup(new Set(), { dryRun: false, maxBytes: 0 })).deleted;
  return { runtime, files, store, cleanUp };
}
