import { z } from 'zod';
import type { MediaCleanupResult } from '../../../sdk/index.js';
import { MAX_LABEL_LENGTH } from '../../core/store/labels.js';
import { FILE_KINDS, isHeldBy } from '../../core/store/sql/sql-library.js';
import { SCAN_BATCH } from '../../core/store/sql/sql-scans.js';
import { rethrowAsStoreError } from '../../core/store/store-error.js';
import { mediaIdSchema } from '../../core/validation/identifiers.js';
import { parseInput } from '../../core/validation/parse-input.js';
import { sessionIdSchema } from '../sessions/live-session.js';
import { filesPassing, scanFiles, scanNewestFiles, type Totals } from './file-scan.js';
import { createListing, type LibraryItem, type Listing } from './listing.js';
import type { LibraryStores, ScanGap } from './reference-scan.js';
import { applyPolicy, planSchema, type Removal, removeByForce, removeUnused } from './remove-files.js';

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
  q: z
    .string()
    .refine((text) => [...text].length <= MAX_LABEL_LENGTH, `must be at most ${MAX_LABEL_LENGTH} characters`)
    .optional(),
  session: sessionIdSchema.optional(),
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
    plan: planSchema.optional(),
    scanLimit: scanLimitSchema.default(LIBRARY_SCAN_LIMIT),
  })
  .refine(({ ids, unused }) => unused === (ids === undefined), 'give either "ids" or "unused": true')
  .refine(({ ids, force }) => !force || ids?.length === 1, '"force" needs exactly one id')
  .refine(({ unused, plan }) => unused || plan === undefined, '"plan" goes with "unused": true');

export const cleanupSchema = z.strictObject({
  dryRun: z.boolean().default(true),
  maxBytes: amount,
  maxAgeMs: amount,
  keepRecentBytes: amount,
  plan: planSchema.optional(),
  scanLimit: scanLimitSchema.default(CLEANUP_SCAN_LIMIT),
});

export type LibraryQuery = z.input<typeof libraryQuerySchema>;
export type RemovalRequest = z.input<typeof removalSchema>;
type CleanupRequest = z.input<typeof cleanupSchema>;

export interface LibraryPage {
  /** Newest first. */
  items: LibraryItem[];
  /** How many files pass the filter. */
  total: number;
  offset: number;
  limit: number;
  /** The sessions that use a file on this page. */
  sessions: { id: string }[];
  /** Of the whole store, whatever the filter. */
  totals: Totals;
  /** A digest of the files that `totals` counts as unused. A removal that passes it deletes no others. */
  plan: string;
  scan: { complete: boolean; scannedAt: string; scanLimit: number; gaps: ScanGap[] };
}

export type Library = ReturnType<typeof createLibrary>;

/** The stored files as a person manages them. A deletion fails with `CONFLICT` where the scan has a gap. */
export function createLibrary(stores: LibraryStores) {
  let cached:
    | { listing: Promise<Listing>; isWhole: boolean; scanLimit: number; expiresAt: number }
    | undefined;
  const hasIndex = stores.backend.catalog !== undefined && !stores.hostKeepsSessions;

  async function listingFor(isWhole: boolean, scanLimit: number): Promise<Listing> {
    const isEnough = cached?.isWhole || !isWhole;
    if (isEnough && cached?.scanLimit === scanLimit && Date.now() < cached.expiresAt) return cached.listing;
    const scanning = isWhole
      ? scanFiles(stores, scanLimit)
      : scanNewestFiles(stores.backend.database, scanLimit);
    const listing = scanning.then((scan) => createListing(stores, scan));
    const entry = { listing, isWhole, scanLimit, expiresAt: Date.now() + LISTING_LIFETIME_MS };
    cached = entry;
    return listing.catch((error: unknown) => {
      entry.expiresAt = 0;
      throw error;
    });
  }

  /** Drops the cached listing after `work`, so that one made during the work is dropped too. */
  function changing<T>(work: () => Promise<T>): Promise<T> {
    return work()
      .catch(rethrowAsStoreError)
      .finally(() => {
        cached = undefined;
      });
  }

  async function list(given: LibraryQuery): Promise<LibraryPage> {
    const query = parseInput(libraryQuerySchema, given, 'The query');
    const { limit, offset, scanLimit, refresh, ...filter } = query;
    const isFirstPages = !Object.values(filter).some(Boolean) && offset + limit <= SCAN_BATCH;
    const needsWholeScan = !hasIndex || !isFirstPages || scanLimit !== LIBRARY_SCAN_LIMIT;
    if (refresh) cached = undefined;
    const listing = await listingFor(needsWholeScan, scanLimit);
    const { items, total } = await listing.page(filter, offset, limit);
    const sessions = [...new Set(items.flatMap(({ usedBy }) => usedBy))].map((id) => ({ id }));
    const { totals, plan, gaps, scannedAt } = listing.scan;
    const scan = { complete: gaps.length === 0, scannedAt, scanLimit, gaps };
    return { items, total, offset, limit, sessions, totals, plan, scan };
  }

  return {
    list: (given: LibraryQuery = {}): Promise<LibraryPage> => list(given).catch(rethrowAsStoreError),

    remove: (given: RemovalRequest): Promise<Removal> =>
      changing(async () => {
        const { force, ...request } = parseInput(removalSchema, given, 'The request');
        if (force && request.ids?.[0]) return removeByForce(stores.backend, request.ids[0]);
        return removeUnused(stores, request);
      }),

    /** Applies a policy to the files that nothing needs, and releases abandoned pins. */
    cleanup: (given: CleanupRequest = {}): Promise<MediaCleanupResult> =>
      changing(async () => applyPolicy(stores, parseInput(cleanupSchema, given, 'The cleanup policy'))),

    /** The files that would be unused if this session were deleted. */
    async heldOnlyBy(sessionId: string, scanLimit: number): Promise<{ ids: string[]; bytes: number }> {
      const scan = await scanFiles(stores, scanLimit);
      const held = { ids: [] as string[], bytes: 0 };
      for await (const { id, size, holders } of filesPassing(
        scan,
        await isHeldBy(scan.database, sessionId),
      )) {
        if (holders.size > 1) continue;
        held.ids.push(id);
        held.bytes += size;
      }
      return held;
    },
  };
}
