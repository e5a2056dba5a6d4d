import { setImmediate } from 'node:timers/promises';
import type { Hono } from 'hono';
import { fileNameFor } from '../../../core/media/file-name.js';
import { parseInput } from '../../../core/validation/parse-input.js';
import { cleanupSchema, libraryQuerySchema, removalSchema } from '../../../features/library/library.js';
import { planOf } from '../../../features/library/remove-files.js';
import { LIBRARY_SCOPE } from '../access.js';
import { Refusal } from '../failure.js';
import { NO_STORE, type RouteContext } from '../route-context.js';

const ITEMS_PER_TURN = 5000;

/** The text of `JSON.stringify`, for plain data, in pieces. */
async function* piecesOf(value: unknown): AsyncIterable<string> {
  if (Array.isArray(value)) {
    yield '[';
    for (let start = 0; start < value.length; start += ITEMS_PER_TURN) {
      yield (start > 0 ? ',' : '') + JSON.stringify(value.slice(start, start + ITEMS_PER_TURN)).slice(1, -1);
      await setImmediate();
    }
    yield ']';
  } else if (typeof value === 'object' && value !== null) {
    const members = Object.entries(value).filter(([, member]) => member !== undefined);
    yield '{';
    for (const [index, [key, member]] of members.entries()) {
      yield `${index > 0 ? ',' : ''}${JSON.stringify(key)}:`;
      yield* piecesOf(member);
    }
    yield '}';
  } else yield JSON.stringify(value);
}

/** For a body whose lists may name every file in the store. Its text is never held whole. */
function longJsonReply(body: object): Response {
  async function* chunks(): AsyncIterable<Uint8Array> {
    for await (const piece of piecesOf(body)) yield Buffer.from(piece);
  }
  return new Response(ReadableStream.from(chunks()), { headers: { 'content-type': 'application/json' } });
}

const MAX_PAGE_SIZE = 200;

function numberIn(text: string | undefined): number | undefined {
  return text ? Number(text) : undefined;
}

export function libraryRoutes(app: Hono, context: RouteContext): void {
  const { profile, access, readJson } = context;
  const { library } = context.features;

  function refuseUnless(isAvailable: boolean, what: string, command: string): void {
    if (isAvailable) return;
    const message = `${what} is not available in the ${profile.name} profile. Its operator can run "${command}".`;
    throw new Refusal(503, 'unavailable', message);
  }

  app.get('/api/media/library', async (c) => {
    refuseUnless(profile.library, 'The library', 'mediawire ls');
    const { kind, usage, q, session, limit, offset, scanLimit, refresh } = c.req.query();
    const given = {
      kind: kind || undefined,
      usage: usage || undefined,
      q: q || undefined,
      session: session || undefined,
      limit: numberIn(limit),
      offset: numberIn(offset),
      scanLimit: numberIn(scanLimit),
      refresh: refresh === '1' || refresh === 'true',
    };
    const query = parseInput(libraryQuerySchema, given, 'The query');
    const page = await library.list({ ...query, limit: Math.min(query.limit, MAX_PAGE_SIZE) });
    const items = page.items.map((item) => ({
      ...item,
      fileName: fileNameFor(item),
      url: context.mediaUrl(c, item.id, { scope: LIBRARY_SCOPE }),
    }));
    return c.json({ ...page, items }, 200, NO_STORE);
  });

  app.post('/api/media/library/delete', async (c) => {
    refuseUnless(profile.library, 'The library', 'mediawire gc');
    const request = parseInput(removalSchema, await readJson(c), 'The body');
    return longJsonReply(await library.remove(request));
  });

  app.post('/api/media/cleanup', async (c) => {
    refuseUnless(profile.cleanup, 'Cleanup over HTTP', 'mediawire gc');
    access.requireOperator(c);
    if (!context.settings.cleanupEnabled) {
      throw new Refusal(403, 'forbidden', 'Cleanup over HTTP is off. Set COVEL_MEDIA_CLEANUP_ENABLED=true.');
    }
    const policy = parseInput(cleanupSchema, await readJson(c), 'The cleanup policy');
    if (!policy.dryRun && c.req.header('x-confirm-cleanup')?.toLowerCase() !== 'yes') {
      const message = 'This would delete files. Confirm it with the header "X-Confirm-Cleanup: yes".';
      throw new Refusal(400, 'confirmation_required', message);
    }
    const result = await library.cleanup(policy);
    return longJsonReply({ ok: true, policy, plan: await planOf(result.deletedIds), result });
  });
}
