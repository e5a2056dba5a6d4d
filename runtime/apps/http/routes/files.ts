import type { Hono } from 'hono';
import { baseMime, sniffMime } from '../../../core/formats/mime.js';
import { isMediaId, mediaIdSchema } from '../../../core/validation/identifiers.js';
import { parseInput } from '../../../core/validation/parse-input.js';
import { LIBRARY_SCOPE } from '../access.js';
import { Refusal, rethrowFromStore } from '../failure.js';
import { fileReply, withFileName } from '../file-reply.js';
import { MIB, readBody } from '../request-body.js';
import { NO_STORE, type RouteContext } from '../route-context.js';

const MAX_UPLOAD_BYTES = 20 * MIB;

/** As long as a session's token lasts. The bytes under an id never change. */
const CACHE_CONTROL = 'private, max-age=300, immutable';

function unsupported(problem: string): Refusal {
  return new Refusal(415, 'unsupported-type', `${problem}. Send a raster image, such as PNG, JPEG or WebP.`);
}

function refuseDeclaredType(type: string): void {
  if (!type.startsWith('image/')) throw unsupported('The Content-Type is not image/*');
  if (type === 'image/svg+xml') throw unsupported('SVG is refused, because it can run script');
}

/** Uploads, and reads through signed addresses. */
export function fileRoutes(app: Hono, context: RouteContext): void {
  const { profile, access, rateLimit, tokens, mediaUrl } = context;
  const { files } = context.features;

  app.post('/api/media', async (c) => {
    const sessionId = c.req.query('sessionId');
    if (!sessionId) throw new Refusal(400, 'INVALID_REQUEST', 'The session is missing. Add "?sessionId=".');
    const session = await access.activeSession(c, sessionId);
    refuseDeclaredType(baseMime(c.req.header('content-type') ?? ''));
    rateLimit.uploads(sessionId);

    const bytes = await readBody(c, MAX_UPLOAD_BYTES);
    if (bytes.length === 0)
      throw new Refusal(400, 'INVALID_REQUEST', "The body is empty. Send the image's bytes.");
    const mime = await sniffMime(bytes);
    if (!mime?.startsWith('image/'))
      throw unsupported(`The bytes are ${mime ?? 'not of a known image type'}`);

    const storing = files.upload(sessionId, { bytes, mime }, (claim) => access.whileOwned(c, session, claim));
    return c.json(await storing.catch(rethrowFromStore), 201);
  });

  app.get('/api/sessions/:id/media-token', async (c) => {
    const session = await access.activeSession(c, c.req.param('id'));
    const id = parseInput(mediaIdSchema, c.req.query('id'), 'The query parameter "id"');
    await files.find(id, session);
    const url = mediaUrl(c, id, { scope: session.id, incarnation: session.incarnation });
    return c.json({ url }, 200, NO_STORE);
  });

  app.get('/api/media/:id', async (c) => {
    const id = c.req.param('id');
    const grant = isMediaId(id) && tokens.verify(id, c.req.query('token') ?? '');
    if (!grant || (grant.scope === LIBRARY_SCOPE && !profile.library)) {
      throw new Refusal(401, 'unauthorized', 'The token is missing, wrong or expired. Ask for a new URL.');
    }
    // A token proves only that access was there when it was signed.
    const reader =
      grant.scope === LIBRARY_SCOPE ? 'library' : { id: grant.scope, incarnation: grant.incarnation };
    const file = await files.find(id, reader);
    const label = await files.labelOf(id, reader);
    const reply = await fileReply(c, {
      mime: file.mime,
      size: file.size,
      version: id,
      isReadWhole: files.readsWhole,
      cacheControl: CACHE_CONTROL,
      read: (span) => files.read(file, span),
    }).catch(rethrowFromStore);
    return withFileName(c, reply, { ...file, label });
  });
}
