import type { Hono } from 'hono';
import { z } from 'zod';
import type { GenerateResult, PluginContext } from '../../../sdk/index.js';
import { HOST_PLUGIN_ID } from '../../plugins/plugin-set.js';
import { createSession } from '../../sessions/session.js';
import { parseInput } from '../../validation/parse-input.js';
import type { RouteContext } from '../route-context.js';
import type { Take, TakeRequest } from './page-data.js';

const COLLECTION = 'studio:takes';

const requestSchema = z.strictObject({
  kind: z.enum(['image', 'speech', 'music']),
  slot: z.string(),
  input: z.record(z.string(), z.unknown()),
  take: z.int().min(1),
});

function generate(ctx: PluginContext, { kind, slot, input, take }: TakeRequest): Promise<GenerateResult> {
  // The context checks the input against the schema of its kind.
  return ctx[kind === 'image' ? 'images' : kind].generate({ ...input, presetId: slot, take } as never);
}

/** Each answer is kept as a record of the session, so the page finds its takes again after a reload. */
export function takeRoutes(
  app: Hono,
  { internals, access, rateLimit, readJson, progressReply }: RouteContext,
): void {
  app.get('/_studio/sessions/:id/takes', async (c) => {
    const session = createSession(internals, await access.activeSession(c, c.req.param('id')));
    return c.json((await session.records(COLLECTION)).map(({ value }) => value));
  });

  app.post('/_studio/sessions/:id/takes', async (c) => {
    const session = createSession(internals, await access.activeSession(c, c.req.param('id')));
    rateLimit.actions(session.id);
    const request = parseInput(requestSchema, await readJson(c), 'The body');

    return progressReply(c, async (options): Promise<Take> => {
      const { model } = internals.config.resolve(request.kind, request.slot);
      const ctx = session.context(HOST_PLUGIN_ID, options);
      const { refs, warnings, cached, promptHash } = await generate(ctx, request);
      const answeredAt = new Date().toISOString();
      const take = { ...request, model, promptHash, refs, warnings, cached, answeredAt };
      // Two slots with one model share a hash, and each keeps its own takes.
      await session.commit([{ collection: COLLECTION, key: `${promptHash} ${request.slot}`, value: take }]);
      return take;
    });
  });
}
