import type { MediaAssetRecord, MediaHolder, MediaRefRecord } from '../../../sdk/index.js';
import { mediaNotFound } from '../../validation/identifiers.js';
import type { ByteStore } from '../bytes.js';
import type { Catalog } from '../catalog.js';
import { Grouped } from './grouped.js';

interface Entry {
  record: MediaAssetRecord;
  order: number;
  revision: number;
  promptHash?: string;
}

/** No method awaits, so each is atomic. */
export function createMemoryCatalog(bytes: ByteStore): Catalog {
  const entries = new Map<string, Entry>();
  const byOwner = new Grouped<Entry>();
  const byPromptHash = new Grouped<Entry>();
  const refs = new Set<MediaRefRecord>();
  const refsByMedia = new Grouped<MediaRefRecord>();
  const refsBySession = new Grouped<MediaRefRecord>();
  let puts = 0;

  function addRef(mediaId: string, { sessionId, pluginId }: MediaHolder): void {
    if (refsByMedia.get(mediaId, sessionId)) return;
    const ref = { mediaId, sessionId, pluginId: pluginId ?? null, createdAt: new Date().toISOString() };
    refs.add(ref);
    refsByMedia.set(mediaId, sessionId, ref);
    refsBySession.set(sessionId, mediaId, ref);
  }

  function dropRef(ref: MediaRefRecord): void {
    refs.delete(ref);
    refsByMedia.delete(ref.mediaId, ref.sessionId);
    refsBySession.delete(ref.sessionId, ref.mediaId);
  }

  function setOwner(entry: Entry, owner: MediaHolder | null): void {
    const { record } = entry;
    if (record.ownerSessionId !== null) byOwner.delete(record.ownerSessionId, record.id);
    if (owner) byOwner.set(owner.sessionId, record.id, entry);
    record.ownerSessionId = owner?.sessionId ?? null;
    record.ownerPluginId = owner?.pluginId ?? null;
  }

  const copyOf = ({ record }: Entry): MediaAssetRecord => structuredClone(record);

  return {
    async insert({ bytes: staged, mime, meta, promptHash, initialRef }) {
      const { id, size } = staged;
      staged.publish();
      let entry = entries.get(id);
      if (!entry) {
        const createdAt = new Date().toISOString();
        const record = { id, mime, size, ownerSessionId: null, ownerPluginId: null, createdAt };
        entry = { record: { ...record, ...(meta && { meta }) }, order: puts, revision: puts, promptHash };
        entries.set(id, entry);
        if (promptHash) byPromptHash.set(promptHash, id, entry);
      }
      entry.revision = puts++;
      if (initialRef) addRef(id, initialRef);
      return copyOf(entry);
    },

    async lookup(id) {
      const entry = entries.get(id);
      if (!entry) return null;
      const { mime, size, ownerSessionId, ownerPluginId } = entry.record;
      return { id, mime, size, ownerSessionId, ownerPluginId };
    },

    async claim(claims, as) {
      const found = claims.map((claim) => {
        const entry = entries.get(claim.id);
        if (!entry) throw mediaNotFound(claim.id);
        return { claim, entry };
      });
      for (const { claim, entry } of found) {
        if (as.owner && entry.record.ownerSessionId === null) setOwner(entry, claim);
        if (as.ref) addRef(claim.id, claim);
      }
    },

    async removeRef(id, sessionId, createdBy = Number.POSITIVE_INFINITY) {
      const ref = refsByMedia.get(id, sessionId);
      if (!ref || Date.parse(ref.createdAt) > createdBy) return false;
      dropRef(ref);
      return true;
    },

    async copyRefs(fromSessionId, sessionId) {
      for (const { mediaId, pluginId } of refsBySession.values(fromSessionId)) {
        addRef(mediaId, { sessionId, pluginId: pluginId ?? undefined });
      }
      for (const { record } of byOwner.values(fromSessionId)) {
        addRef(record.id, { sessionId, pluginId: record.ownerPluginId ?? undefined });
      }
    },

    async release(sessionId) {
      for (const entry of byOwner.values(sessionId)) setOwner(entry, null);
      for (const ref of refsBySession.values(sessionId)) dropRef(ref);
    },

    isReferencedBy: async (id, sessionId) =>
      Boolean(byOwner.get(sessionId, id) ?? refsBySession.get(sessionId, id)),

    listAssets: async () => Array.from(entries.values(), copyOf),

    listOwned: async (sessionId, promptHash) =>
      (promptHash ? byPromptHash.values(promptHash) : byOwner.values(sessionId))
        .filter(({ record }) => record.ownerSessionId === sessionId)
        .sort((a, b) => a.order - b.order)
        .map(copyOf),

    listRefs: async () => Array.from(refs, (ref) => ({ ...ref })),

    assertCanDelete() {},

    async remove(id, when) {
      const entry = entries.get(id);
      if (!entry) return false;
      if (typeof when === 'object' && when.revision !== entry.revision) return false;
      const inbound = refsByMedia.values(id);
      if (when === 'unclaimed' && (entry.record.ownerSessionId !== null || inbound.length > 0)) return false;
      for (const ref of inbound) dropRef(ref);
      setOwner(entry, null);
      if (entry.promptHash) byPromptHash.delete(entry.promptHash, id);
      entries.delete(id);
      bytes.remove(id);
      return true;
    },

    revisionOf: async (id) => entries.get(id)?.revision ?? null,

    // Bytes and records come and go in the same step.
    checkOrphan: async () => false,

    async close() {},
  };
}
