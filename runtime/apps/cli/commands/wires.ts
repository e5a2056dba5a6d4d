import { MediaError } from '../../../../sdk/errors.js';
import { KIND_NAMES } from '../../../core/kinds/index.js';
import type { MediaWire } from '../../../core/plugins/wire-registry.js';
import type { Invocation } from '../invocation.js';
import { withPlugins } from '../with-runtime.js';

export function wires(invocation: Invocation): Promise<number> {
  const { terminal, options } = invocation;
  return withPlugins(invocation, async ({ config, features, failures }) => {
    for (const failure of failures) terminal.warning(failure);
    const entries = KIND_NAMES.flatMap((kind) =>
      features.slots.wires.list().filter((entry) => entry.kind === kind),
    );
    const listed = entries.map(({ kind, id, wire }) => ({
      kind,
      id,
      supports: (wire as MediaWire).supports ?? [],
      slots: (config?.slots ?? []).flatMap((slot) =>
        slot.kind === kind && slot.wireId === id ? slot.name : [],
      ),
    }));
    if (options.json) return terminal.json(listed);
    terminal.table([
      ['KIND', 'WIRE', 'SUPPORTS', 'SLOTS'],
      ...listed.map(({ kind, id, supports, slots }) => [kind, id, supports.join(', '), slots.join(', ')]),
    ]);
  });
}

export function voices(invocation: Invocation<{ slot?: string }>): Promise<number> {
  const { terminal, options } = invocation;
  return withPlugins(invocation, async ({ config, features, failures }) => {
    if (!config) throw new MediaError('CONFIG_ERROR', failures.join('\n'));
    for (const failure of failures) terminal.warning(failure);
    const listed = await features.slots.voices(config, options.slot);
    if (options.json) return terminal.json(listed);
    if (listed.length === 0)
      return terminal.note("The provider lists no voices for this model. See the model's own page.");
    const rows = listed.map(({ id, name = '', description = '' }) => [id, name, description]);
    terminal.table([['VOICE', 'NAME', 'DESCRIPTION'], ...rows]);
  });
}
