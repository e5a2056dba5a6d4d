import { z } from 'zod';
import type { MediaCleanupResult } from '../../../sdk/index.js';
import { PIN_LIFETIME_MS, PIN_PREFIX } from '../../store/pins.js';
import { rethrowAsStoreError } from '../../store/store-error.js';
import { mediaIdSchema } from '../../validation/identifiers.js';
import { parseInput } from '../../validation/parse-input.js';
import type { SessionStores } from '../live-session.js';
import { FILE_KINDS, type Listing, toListing } from './listing.js';
import { refuseIfIncomplete, scanRecords, scanReferences } from './reference-scan.js';
import { type Removal, removeByForce, removeUnused } from './remove-files.js';

/** Long enough to page and filter through one scan, short enough that the page is not misleading. */
const LISTING_LIFETIME_MS = 30_000;

const LIBRARY_SCAN_LIMIT = 200_000;
const CLEANUP_SCAN_LIMIT = 1000;
const MAX_IDS = 1000;

const scanLimitSchema = z.int32().positive();
const amount = z.number().nonnegative().optional();

export const libraryQuerySchema = z.object({
  kind: z.enum(FILE_KINDS).optional(),
  usage: z.enum(['unused', 'in-use']).optional(),
  limit: z.int().positive().default(60),
  offset: z.int().nonnegative().default(0),
  scanLimit: scanLimitSchema.default(LIBRARY_SCAN_LIMIT),
  refresh: z.boolean().default(false),
});

export const removalSchema = z
  .strictObject({
    // Counted before the ids are looked at, so that a long list is refused quickly.
    ids: z.array(z.unknown()).min(1).max(MAX_IDS).pipe(z.array(mediaIdSchema)).optional(),
    unused: z.boolean().default(false),
    force: z.boolean().default(false),
    scanLimit: scanLimitSchema.default(LIBRARY_SCAN_LIMIT),
  })
  .refine(({ ids, unused }) => unused === (ids === undefined), 'give either "ids" or "unused": true')
  .refine(({ ids, force }) => !force || ids?.length === 1, '"force" needs exactly one id');

export const cleanupSchema = z.strictObject({
  dryRun: z.boolean().default(true),
  maxBytes: amount,
  maxAgeMs: amount,
  keepRecentBytes: amount,
  scanLimit: scanLimitSchema.default(CLEANUP_SCAN_LIMIT),
});

export type LibraryQuery = z.input<typeof libraryQuerySchema>;
export type RemovalRequest = z.input<typeof removalSchema>;
type CleanupRequest = z.input<typeof cleanupSchema>;

export interface LibraryPage extends Listing {
  /** How many files pass the filter. */
  total: number;
  offset: number;
  limit: number;
  /** The sessions that use a file on this page. */
  sessions: { id: string }[];
}

/** The stored files as a person manages them. A deletion fails with `CONFLICT` where the scan has a gap. */
export interface Library {
  list(query?: LibraryQuery): Promise<LibraryPage>;
  remove(request: RemovalRequest): Promise<Removal>;
  /** Applies a policy to the files that nothing needs, and releases abandoned pins. */
  cleanup(request?: CleanupRequest): Promise<MediaCleanupResult>;
}

export function createLibrary(stores: SessionStores): Library {
  const { store } = stores.backend;
  let cached: { listing: Promise<Listing>; scanLimit: number; expiresAt: number } | undefined;

  async function listingFor(scanLimit: number, refresh: boolean): Promise<Listing> {
    if (!refresh && cached?.scanLimit === scanLimit && Date.now() < cached.expiresAt) return cached.listing;
    const listing = scanReferences(stores, scanLimit).then(toListing, rethrowAsStoreError);
    const entry = { listing, scanLimit, expiresAt: Date.now() + LISTING_LIFETIME_MS };
    cached = entry;
    return listing.catch((error: unknown) => {
      entry.expiresAt = 0;
      throw error;
    });
  }

  /** The listing goes afterwards, so that one made during the work is not kept either. */
  function changing<T>(work: () => Promise<T>): Promise<T> {
    return work()
      .catch(rethrowAsStoreError)
      .finally(() => {
        cached = undefined;
      });
  }

  return {
    async list(given = {}) {
      const { kind, usage, limit, offset, ...query } = parseInput(libraryQuerySchema, given, 'The query');
      const { items: all, totals, scan } = await listingFor(query.scanLimit, query.refresh);
      const wanted = usage === 'in-use' ? 'used' : usage;
      const matches = all.filter(
        (item) => (!kind || item.kind === kind) && (!wanted || item.usage === wanted),
      );
      const items = matches.slice(offset, offset + limit);
      const sessions = [...new Set(items.flatMap(({ usedBy }) => usedBy))].map((id) => ({ id }));
      return { items, total: matches.length, offset, limit, sessions, totals, scan };
    },

    remove: (given) =>
      changing(async () => {
        const { ids, force, scanLimit } = parseInput(removalSchema, given, 'The request');
        if (force && ids?.[0]) return removeByForce(store, ids[0]);
        return removeUnused(store, await scanReferences(stores, scanLimit), ids);
      }),

    cleanup: (given = {}) =>
      changing(async () => {
        const { scanLimit, ...policy } = parseInput(cleanupSchema, given, 'The cleanup policy');
        const scan = await scanRecords(stores, scanLimit);
        refuseIfIncomplete(scan);
        const expireRefs = { sessionIdPrefix: PIN_PREFIX, maxAgeMs: PIN_LIFETIME_MS };
        return store.cleanup(scan.protectedIds, { ...policy, expireRefs });
      }),
  };
}
