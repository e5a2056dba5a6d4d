import type { Hono } from 'hono';
import { z } from 'zod';
import { listSessionFiles } from '../../attachments/list-session-files.js';
import { checkSlots } from '../../config/check-slots.js';
import { jsonSchemaOf } from '../../plugins/describe-action.js';
import { createSession, hostCall } from '../../sessions/session.js';
import type { RouteContext } from '../route-context.js';
import type { ActionSummary, SlotReport, Spending, Thread } from './page-data.js';

/** The collection is open to a host's own records too, which the page cannot draw. */
const messageSchema = z.object({ id: z.string(), content: z.array(z.looseObject({ type: z.string() })) });

function isMessage(value: unknown): value is Thread['messages'][number] {
  return messageSchema.safeParse(value).success;
}

/** What the page reads, and no public route gives. */
export function reportRoutes(app: Hono, { runtime, internals, access }: RouteContext): void {
  const { directory, wires, plugins, files } = internals;

  app.get('/_studio/sessions', async (c) => {
    const sessions = await hostCall(internals, () => directory.list());
    return c.json(sessions.flatMap(({ id, state }) => (state === 'active' ? id : [])).sort());
  });

  app.get('/_studio/slots', (c) => {
    const { config } = internals;
    const problems = checkSlots(config, (slot) => wires.resolve(slot, () => undefined));
    return c.json({ slots: config.slots, problems } satisfies SlotReport);
  });

  app.post('/_studio/slots/reload', async (c) => {
    await runtime.reload();
    return c.body(null, 204);
  });

  app.get('/_studio/usage', async (c) => c.json((await runtime.usage()) satisfies Spending));

  app.get('/_studio/sessions/:id/actions', async (c) => {
    const enabled = (await access.activeSession(c, c.req.param('id'))).plugins;
    const actions = [...plugins.actions]
      .filter(([id]) => enabled?.some((pluginId) => id.startsWith(`${pluginId}/`)) ?? true)
      .map(
        ([id, action]): ActionSummary => ({
          id,
          description: action.description,
          schema: jsonSchemaOf(action),
        }),
      );
    return c.json(actions);
  });

  app.get('/_studio/sessions/:id/messages', async (c) => {
    const session = createSession(internals, await access.activeSession(c, c.req.param('id')));
    const messages = (await session.records('messages')).map(({ value }) => value).filter(isMessage);
    const attached = files ? await hostCall(internals, () => listSessionFiles(files, session.id)) : [];
    const usedBytes = attached.reduce((total, { size }) => total + size, 0);
    return c.json({ messages, usedBytes } satisfies Thread);
  });
}
