import type { MediaStore } from 'mediawire/sdk';
import { expect, it } from 'vitest';
import { storeInternals } from '../../runtime/core/store/backend.js';
import { sha256 } from '../../runtime/core/store/bytes.js';
import { verifyStore } from '../../runtime/core/store/verify.js';
import { idsOf, putText } from '../../runtime/testing/store-contract/rules.js';
import { damageCases } from './damage-cases.js';
import { bytesOf } from './fixtures.js';

/** A store, and ways to reach its bytes behind its back. */
export interface Damageable {
  store: MediaStore;
  overwrite(id: string, content: string | Uint8Array<ArrayBuffer>): Promise<unknown>;
  /** Absent where the bytes are in the row. */
  lose?(id: string): Promise<unknown>;
}

export const SOUND = { missing: [], corrupt: [], orphans: [], staleTemporaries: [], repaired: false };

/** What reads and `verifyStore` do about damage, wherever the bytes are. */
export function verifyCases(create: () => Promise<Damageable>) {
  damageCases(create);

  it('reports damage, and removes it only when asked', async () => {
    const { store, overwrite, lose } = await create();
    const sound = await putText(store, 'sound');
    const corrupt = await putText(store, 'corrupt', {}, { sessionId: 's1' });
    await overwrite(corrupt.id, 'CORRUPT');
    const found = { ...SOUND, checked: 2, corrupt: [corrupt.id] };
    if (lose) {
      const missing = await putText(store, 'missing');
      await lose(missing.id);
      await overwrite(sha256('orphan'), 'orphan');
      await expect(store.get(missing)).rejects.toThrow(/are missing from .* "mediawire verify"/);
      await expect(store.addRef(missing.id, 's1')).rejects.toMatchObject({ code: 'NOT_FOUND' });
      Object.assign(found, { checked: 3, missing: [missing.id], orphans: [sha256('orphan')] });
    }

    expect(await verifyStore(store)).toEqual(found);
    expect(await verifyStore(store, { repair: true })).toEqual({ ...found, repaired: true });
    expect(await verifyStore(store)).toEqual({ ...SOUND, checked: 1 });
    expect(idsOf(await store.listAssets())).toEqual([sound.id]);
    expect(await store.listRefs()).toEqual([]);
  });

  it('keeps a damaged file that a put mends just before the repair', async () => {
    const { store, overwrite } = await create();
    const ref = await putText(store, 'a', {}, { sessionId: 's1' });
    await overwrite(ref.id, 'b');
    const catalog = storeInternals(store)?.catalog ?? expect.unreachable();
    const { remove } = catalog;
    catalog.remove = (id, when) => putText(store, 'a').then(() => remove(id, when));

    expect(await verifyStore(store, { repair: true })).toMatchObject({ corrupt: [] });
    expect(await store.get(ref)).toEqual(bytesOf('a'));
    expect(await store.isReferencedBy(ref.id, 's1')).toBe(true);
  });

  it('takes no file for an orphan that was recorded after the ids were compared', async () => {
    const { store } = await create();
    const catalog = storeInternals(store)?.catalog ?? expect.unreachable();
    const { id } = await putText(store, 'a');
    // As if the put had published its bytes, and not yet its record, when the ids were compared.
    catalog.unrecorded = async () => [id];
    expect(await verifyStore(store, { repair: true })).toMatchObject({ orphans: [] });
    expect(await verifyStore(store)).toEqual({ ...SOUND, checked: 1 });
  });
}
