import { setImmediate } from 'node:timers/promises';
import { z } from 'zod';
import type { MediaCleanupResult, MediaLifecyclePolicy } from '../../sdk/index.js';
import { parseInput } from '../validation/parse-input.js';
import type { Catalog } from './catalog.js';
import { type CleanupPlan, planCleanup, summarizeCleanup } from './cleanup-plan.js';

const amount = z.number().nonnegative();

const policySchema = z.strictObject({
  dryRun: z.boolean().default(true),
  maxAgeMs: amount.optional(),
  keepRecentBytes: amount.optional(),
  maxBytes: amount.optional(),
  onlyIds: z.array(z.string()).optional(),
  expireRefs: z
    .object({
      sessionIdPrefix: z.string().includes(':', "must contain a colon, so that no session's id can match"),
      maxAgeMs: amount,
    })
    .optional(),
  now: z.date().default(() => new Date()),
});

const protectedSchema = z.set(z.unknown(), 'must be a Set');

export async function runCleanup(
  catalog: Catalog,
  protectedIds: ReadonlySet<string>,
  requested: MediaLifecyclePolicy = {},
): Promise<MediaCleanupResult> {
  parseInput(protectedSchema, protectedIds, 'The list of protected ids');
  const policy = parseInput(policySchema, requested, 'The cleanup policy');
  if (!policy.dryRun) catalog.assertCanDelete();
  const assets = await catalog.listAssets();
  const plan = planCleanup(assets, await catalog.listRefs(), protectedIds, policy);
  if (policy.dryRun) return summarizeCleanup(assets, plan);

  const done: CleanupPlan = { protectedAssets: plan.protectedAssets, doomed: [], expiredRefs: [] };
  for (const ref of plan.expiredRefs) {
    const removed = await catalog.removeRef(ref.mediaId, ref.sessionId, Date.parse(ref.createdAt));
    if (removed) done.expiredRefs.push(ref);
  }
  for (const asset of plan.doomed) {
    if (await catalog.remove(asset.id, 'unclaimed')) done.doomed.push(asset);
    else if (await catalog.lookup(asset.id)) done.protectedAssets.push(asset);
    // SQLite never waits, so a long cleanup would otherwise starve every other caller.
    await setImmediate();
  }
  return summarizeCleanup(assets, done);
}
