import type { MediaKind } from '../../sdk/index.js';
import type { Config, Slot } from '../config/slot.js';
import type { PackEntry } from '../packs/pack-format.js';
import { sha256 } from '../store/bytes.js';
import { canonicalJson } from '../validation/canonical-json.js';

export type MadeBy = NonNullable<PackEntry['madeBy']>;

const digests = new WeakMap<Slot, string>();

/** Keys, addresses and limits differ between machines and shape no result, so they are left out. */
function describeSlot(slot: Slot): MadeBy {
  const { provider, model, wireId, wireMetadata, defaults } = slot;
  const settings =
    digests.get(slot) ?? sha256(canonicalJson({ wireId, wireMetadata, defaults })).slice(0, 12);
  digests.set(slot, settings);
  return { provider, model, settings };
}

export function slotOf(config: Config | undefined, kind: MediaKind, name?: string): Slot | undefined {
  try {
    return config?.resolve(kind, name);
  } catch {
    // A slot is needed only to make something, and that call tells what is wrong with it.
    return undefined;
  }
}

export function madeByOf(slot: Slot | undefined): MadeBy | undefined {
  return slot && describeSlot(slot);
}

export function isSameMaker(a: MadeBy | undefined, b: MadeBy | undefined): boolean {
  return a?.provider === b?.provider && a?.model === b?.model && a?.settings === b?.settings;
}

/** How a slot differs from the one that made an entry. Nothing where they agree, or either is unknown. */
export function slotChange({ madeBy: before }: PackEntry, slot: Slot | undefined): string | undefined {
  const now = madeByOf(slot);
  if (!before || !now || isSameMaker(before, now)) return undefined;
  const [old, current] = [before, now].map(({ provider, model }) => `${provider}/${model}`);
  return old === current
    ? `the settings of the slot "${slot?.name}" changed`
    : `made by ${old}, and the slot is now ${current}`;
}
