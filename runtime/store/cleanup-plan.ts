import type {
  MediaAssetRecord,
  MediaCleanupResult,
  MediaLifecyclePolicy,
  MediaRefRecord,
} from '../../sdk/index.js';

export interface CleanupPlan {
  protectedAssets: MediaAssetRecord[];
  /** Oldest first. */
  doomed: MediaAssetRecord[];
  expiredRefs: MediaRefRecord[];
}

function sizeOf(assets: readonly MediaAssetRecord[]): number {
  return assets.reduce((total, asset) => total + asset.size, 0);
}

/** Decides what a policy selects. It is only a plan: each deletion looks at the claims again. */
export function planCleanup(
  assets: readonly MediaAssetRecord[],
  refs: readonly MediaRefRecord[],
  protectedIds: ReadonlySet<string>,
  policy: MediaLifecyclePolicy & { now: Date },
): CleanupPlan {
  const { maxAgeMs, keepRecentBytes, maxBytes, expireRefs } = policy;
  const isOlder = (createdAt: string, ageMs: number): boolean =>
    Date.parse(createdAt) <= policy.now.getTime() - ageMs;

  const expiredRefs: MediaRefRecord[] = [];
  const referenced = new Set<string>();
  for (const ref of refs) {
    const expired =
      expireRefs &&
      ref.sessionId.startsWith(expireRefs.sessionIdPrefix) &&
      isOlder(ref.createdAt, expireRefs.maxAgeMs);
    if (expired) expiredRefs.push(ref);
    else referenced.add(ref.mediaId);
  }

  const protectedAssets: MediaAssetRecord[] = [];
  const free: MediaAssetRecord[] = [];
  for (const asset of assets) {
    const isProtected =
      asset.ownerSessionId !== null || referenced.has(asset.id) || protectedIds.has(asset.id);
    (isProtected ? protectedAssets : free).push(asset);
  }
  // ISO times sort as text, and the sort is stable, so ties stay in the order stored.
  free.sort((a, b) => (a.createdAt < b.createdAt ? -1 : Number(a.createdAt > b.createdAt)));

  const onlyIds = policy.onlyIds && new Set(policy.onlyIds);
  const doomed: MediaAssetRecord[] = [];
  let storedBytes = sizeOf(assets);
  let thisAndNewerBytes = sizeOf(free);
  for (const asset of free) {
    const selected =
      (maxAgeMs !== undefined && isOlder(asset.createdAt, maxAgeMs)) ||
      (keepRecentBytes !== undefined && thisAndNewerBytes > keepRecentBytes) ||
      // Zero means "keep nothing", which takes an empty file too.
      (maxBytes !== undefined && (storedBytes > maxBytes || maxBytes === 0));
    thisAndNewerBytes -= asset.size;
    if (!selected || (onlyIds && !onlyIds.has(asset.id))) continue;
    doomed.push(asset);
    storedBytes -= asset.size;
  }
  return { protectedAssets, doomed, expiredRefs };
}

export function summarizeCleanup(assets: readonly MediaAssetRecord[], plan: CleanupPlan): MediaCleanupResult {
  const totalBytes = sizeOf(assets);
  const bytesDeleted = sizeOf(plan.doomed);
  return {
    scanned: assets.length,
    protected: plan.protectedAssets.length,
    retained: assets.length - plan.doomed.length,
    deleted: plan.doomed.length,
    totalBytes,
    bytesDeleted,
    bytesRetained: totalBytes - bytesDeleted,
    protectedIds: plan.protectedAssets.map((asset) => asset.id),
    deletedIds: plan.doomed.map((asset) => asset.id),
    expiredRefs: plan.expiredRefs,
  };
}
