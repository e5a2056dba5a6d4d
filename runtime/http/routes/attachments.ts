import { randomUUID } from 'node:crypto';
import type { Context, Hono } from 'hono';
import { z } from 'zod';
import type { UserContent } from '../../../sdk/index.js';
import { attachedName, MESSAGES_COLLECTION } from '../../attachments/attached-name.js';
import { ingestMedia, type StoredContent } from '../../attachments/ingest-media.js';
import { isFileRef } from '../../attachments/message.js';
import { validateUserContent } from '../../attachments/validate-user-content.js';
import { commit } from '../../sessions/commit.js';
import { liveSession } from '../../sessions/live-session.js';
import { sha256 } from '../../store/bytes.js';
import type { SessionRecord } from '../../store/session-directory.js';
import { parseInput } from '../../validation/parse-input.js';
import { withFileName } from '../content-disposition.js';
import { Refusal, rethrowFromStore } from '../failure.js';
import { fileReply } from '../file-reply.js';
import { MIB } from '../request-body.js';
import type { RouteContext } from '../route-context.js';
import { createSpanReader, onlySpan } from '../span-reader.js';

const MAX_MESSAGE_BYTES = 64 * MIB;

const bodySchema = z.object({ content: z.array(z.unknown()).min(1, 'must hold at least one block') });

interface StoredMessage {
  id: string;
  role: 'user';
  content: StoredContent[];
  createdAt: string;
}

/** The same for a missing file and one that may not be served, so that it confirms no id. */
function noSuchFile(): Refusal {
  return new Refusal(404, 'NOT_FOUND', 'No file is served at this address.');
}

export function attachmentRoutes(app: Hono, { internals, access, rateLimit, readJson }: RouteContext): void {
  const { files, directory, lifecycle } = internals;
  const readSpan = createSpanReader();

  async function storeMessage(session: SessionRecord, blocks: UserContent[]): Promise<StoredMessage> {
    const content = await ingestMedia(blocks, session.id, files);
    const message = { id: randomUUID(), role: 'user', content, createdAt: new Date().toISOString() } as const;
    try {
      const change = { collection: MESSAGES_COLLECTION, key: message.id, value: message };
      await commit(internals, liveSession(directory, session), [change]);
      return message;
    } catch (error) {
      // Files that no message names would use up the session's quota for good.
      const added = content.filter((_, index) => blocks[index]?.type !== 'file-ref').filter(isFileRef);
      for (const { fileId } of added) await files?.delete(fileId).catch(() => {});
      throw error;
    }
  }

  /** `allowed` is the only gate: who may have a file is for the store to say. */
  async function serve(c: Context, fileId: string): Promise<Response> {
    const file = await files?.get(fileId);
    if (!file?.allowed) throw noSuchFile();
    const label = await attachedName(internals, file);
    const reply = await fileReply(c, {
      mime: file.mimeType,
      size: file.size,
      isReadWhole: !internals.backend.store.openReadStream,
      // A named file is replaced under its id.
      version: sha256(JSON.stringify([file.id, file.createdAt, file.size])),
      cacheControl: 'private, no-cache',
      async read(span) {
        if (!span) return file.stream();
        if (!file.streamRange) return onlySpan(file.stream(), span);
        return readSpan((part) => (part && file.streamRange?.(part)) ?? file.stream(), span);
      },
    });
    return withFileName(c, reply, { id: file.id, mime: file.mimeType, label });
  }

  app.post('/api/sessions/:id/messages', async (c) => {
    const session = await access.activeSession(c, c.req.param('id'));
    rateLimit.uploads(session.id);
    const { content } = parseInput(bodySchema, await readJson(c, MAX_MESSAGE_BYTES), 'The body');
    const blocks = validateUserContent(content);
    const storing = access.whileOwned(c, session, () => storeMessage(session, blocks));
    return c.json(await lifecycle.track(storing).catch(rethrowFromStore), 201);
  });

  app.get('/media/:fileId', (c) => serve(c, c.req.param('fileId')).catch(rethrowFromStore));

  app.get('/media/:partition/:fileId', async (c) => {
    const { partition, fileId } = c.req.param();
    if (!partition.startsWith('~') || !files?.partition) throw noSuchFile();
    let entered = false;
    try {
      return await files.partition.enter(partition.slice(1), () => {
        entered = true;
        return serve(c, fileId);
      });
    } catch (error) {
      // A token that the store turns away names no file.
      return rethrowFromStore(entered ? error : noSuchFile());
    }
  });
}
