import { randomUUID } from 'node:crypto';
import type { AttemptDraft } from '../../runtime/store/ledger.js';
import { createMemoryMediaStore } from '../../runtime/store/memory-store.js';
import type { MediaStore } from '../../sdk/index.js';
import { backends, type TestBackend } from '../support/backends.js';

export const bytesOf = (text: string) => new TextEncoder().encode(text);

/** Only the public methods, as in a store that somebody else wrote. */
export function thirdPartyStore() {
  return Object.fromEntries(Object.entries(createMemoryMediaStore())) as unknown as MediaStore;
}

export const tableBackends: TestBackend[] = [
  ...backends,
  {
    name: 'a third-party store',
    create: async () => ({ location: '', open: async () => thirdPartyStore() }),
  },
];

export const lease = { token: 'holder', ms: 600_000 };

export function draft(fields: Partial<AttemptDraft> = {}): AttemptDraft {
  return {
    id: randomUUID(),
    scope: 's1:1',
    pluginId: 'p',
    promptHash: 'h',
    sessionId: 's1',
    kind: 'image',
    slot: 'image',
    provider: 'openai',
    model: 'm',
    ...fields,
  };
}
