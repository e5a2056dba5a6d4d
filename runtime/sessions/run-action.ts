import { isMediaError, MediaError, messageOf } from '../../sdk/errors.js';
import { abortable } from '../concurrency/abortable.js';
import type { LiveSession } from '../media/caller.js';
import { parseInput } from '../validation/parse-input.js';
import { type ContextOptions, createPluginContext, type Parts } from './plugin-context.js';

export async function runAction(
  parts: Parts,
  session: LiveSession,
  name: string,
  given: unknown,
  options: ContextOptions,
): Promise<unknown> {
  const { plugins, lifecycle } = parts;
  lifecycle.closing.throwIfAborted();
  const action = plugins.actions.get(name);
  if (!action) {
    const remedy = 'Check the name, and that its plugin is loaded or in [mediawire] plugins';
    const known = [...plugins.actions.keys()].join(', ') || 'none';
    throw new MediaError('NOT_FOUND', `No action is named "${name}". Known actions: ${known}. ${remedy}.`);
  }

  const run = async (): Promise<unknown> => {
    await session.current();
    const ctx = createPluginContext(parts, session, name.slice(0, name.indexOf('/')), options);
    try {
      const input = action.input ? parseInput(action.input, given, `The input of "${name}"`) : given;
      return await action.run(ctx, input);
    } catch (cause) {
      if (isMediaError(cause)) throw cause;
      throw new MediaError('PLUGIN_ERROR', `The action "${name}" failed: ${messageOf(cause)}`, { cause });
    }
  };
  return lifecycle.track(abortable([options.signal, lifecycle.halted], run));
}
