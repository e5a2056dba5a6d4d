import { MediaError } from '../../../sdk/errors.js';
import { type ByteStore, bytesMissing, gather, sha256 } from '../bytes.js';
import { type Database, firstRow } from './database.js';

/** The driver reads `bytea` as one hex string, and a string holds at most 512 MiB. */
const MAX_ROW_BYTES = 200 * 1024 * 1024;

/** Keeps bytes in the `body` column of the catalog's own row, which therefore publishes and removes them. */
export function createRowBytes(database: Database): ByteStore {
  function elsewhere(id: string): never {
    throw new MediaError(
      'CONFIG_ERROR',
      `The bytes of ${id} are in S3. Open the store with its "s3" option.`,
    );
  }

  return {
    maxFileBytes: MAX_ROW_BYTES,
    async stage(source) {
      const body = await gather(source, MAX_ROW_BYTES);
      return { id: sha256(body), size: body.length, body, publish() {}, async finish() {} };
    },
    async read(id) {
      const row = await database.run(
        firstRow<{ body: Buffer | null }>('SELECT body FROM media_assets WHERE id = ?', id),
      );
      if (!row) throw bytesMissing(id);
      return row.body === null ? elsewhere(id) : new Uint8Array(row.body);
    },
    // Asked only about rows that have no body.
    has: elsewhere,
    remove() {},
  };
}
