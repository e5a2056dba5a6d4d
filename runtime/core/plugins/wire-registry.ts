import { z } from 'zod';
import { MediaError } from '../../../sdk/errors.js';
import type { MediaKind, TextWire, Wires } from '../../../sdk/index.js';
import type { Slot } from '../config/slot.js';
import { byKind, KINDS, routingKey } from '../kinds/index.js';
import { identifierSchema } from '../validation/identifiers.js';
import { parseInput } from '../validation/parse-input.js';

export type MediaWire = NonNullable<Wires[MediaKind]>[number];

export interface WireEntry {
  kind: keyof Wires;
  /** With the plugin's prefix. */
  id: string;
  wire: MediaWire | TextWire;
  /** Absent for built-in wires and the host's own. */
  pluginId?: string;
}

/** Says why a caller may not use a plugin's wires, or gives `undefined` if it may. */
export type WireGate = (pluginId: string) => string | undefined;

type Route = Pick<Slot, 'name' | 'kind' | 'wireId'>;

export interface WireRegistry {
  /** All or nothing. */
  add(entries: readonly WireEntry[]): void;
  /** Like `add`, in place of that plugin's wires. */
  replace(pluginId: string, entries: readonly WireEntry[]): void;
  /** Goes on resolving to today's wires after they are replaced, and to the newest for any other id. */
  pinned(): WireRegistry;
  list(): WireEntry[];
  find(kind: keyof Wires, id: string): WireEntry | undefined;
  /** Throws `CONFIG_ERROR` for a wire that is unknown, or closed by the gate. */
  resolve(slot: Route, gate: WireGate, preferred?: ReadonlyMap<string, WireEntry>): MediaWire;
}

const method = z.custom((value) => typeof value === 'function', 'must be a function');

function wiresOf(kind: MediaKind): z.ZodType {
  const wire = z.object({
    id: identifierSchema,
    [KINDS[kind].wireMethod]: method,
    poll: method.optional(),
    stream: method.optional(),
    limits: method.optional(),
    fingerprint: method.optional(),
    prepare: method.optional(),
    readFailure: method.optional(),
    downloadAuth: method.optional(),
    supports: z.array(z.string()).optional(),
  });
  return z.array(wire).optional();
}

const wiresSchema = z.strictObject({
  ...byKind(wiresOf),
  text: z.array(z.object({ id: identifierSchema })).optional(),
});

/** Checks the wires' shapes and gives them their ids. The wires themselves are kept, so `this` works. */
export function wireEntries(wires: Wires, pluginId?: string): WireEntry[] {
  parseInput(wiresSchema, wires, 'The set of wires');
  const prefix = pluginId === undefined ? '' : `${pluginId}/`;
  return (Object.keys(wires) as (keyof Wires)[]).flatMap((kind) =>
    (wires[kind] ?? []).map((wire) => ({ kind, id: `${prefix}${wire.id}`, wire, pluginId })),
  );
}

export function createWireRegistry(): WireRegistry {
  let entries = new Map<string, WireEntry>();
  const find: WireRegistry['find'] = (kind, id) => entries.get(`${kind} ${id}`);

  function unknownWire(slot: Route, gate: WireGate): string {
    const known = [...entries.values()]
      .filter(({ kind, pluginId }) => kind === slot.kind && !(pluginId && gate(pluginId)))
      .map(({ id }) => id);
    const remedy = `Correct providerRequestMetadata.${routingKey(slot.kind)}, or load the plugin that has the wire`;
    return `which is unknown. Known ${slot.kind} wires: ${known.join(', ') || 'none'}. ${remedy}.`;
  }

  function setEntries(all: readonly WireEntry[]): void {
    const next = new Map<string, WireEntry>();
    for (const entry of all) {
      const key = `${entry.kind} ${entry.id}`;
      if (next.has(key)) {
        const taken = `The ${entry.kind} wire "${entry.id}" is registered twice`;
        throw new MediaError('CONFLICT', `${taken}. Give one of them another id.`);
      }
      next.set(key, entry);
    }
    entries = next;
  }

  const registry: WireRegistry = {
    find,
    list: () => [...entries.values()],
    add: (added) => setEntries([...entries.values(), ...added]),
    replace: (pluginId, added) =>
      setEntries([...registry.list().filter((entry) => entry.pluginId !== pluginId), ...added]),
    pinned() {
      const today = entries;
      // Through `registry`, whose `resolve` the test host wraps to count submits.
      return { ...registry, resolve: (slot, gate) => registry.resolve(slot, gate, today) };
    },
    resolve(slot, gate, preferred) {
      const entry = preferred?.get(`${slot.kind} ${slot.wireId}`) ?? find(slot.kind, slot.wireId);
      const obstacle = entry ? entry.pluginId && gate(entry.pluginId) : unknownWire(slot, gate);
      if (entry && !obstacle) return entry.wire as MediaWire;
      throw new MediaError('CONFIG_ERROR', `Slot "${slot.name}" uses the wire "${slot.wireId}", ${obstacle}`);
    },
  };
  return registry;
}
