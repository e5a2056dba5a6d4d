import type { MediaStore } from '../../sdk/index.js';
import { withTables } from './backend.js';
import { createMediaStore } from './media-store.js';
import { createMemoryCatalog } from './memory/memory-catalog.js';
import { createMemoryTables } from './memory/memory-tables.js';
import { createMemoryBytes } from './memory-bytes.js';

/** A store that lives and ends with the process. Runtimes that share the object share its contents. */
export function createMemoryMediaStore(): MediaStore {
  const bytes = createMemoryBytes();
  const store = createMediaStore(createMemoryCatalog(bytes), bytes);
  return withTables(store, createMemoryTables(store), bytes);
}
