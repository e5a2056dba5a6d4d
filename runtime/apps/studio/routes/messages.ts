import type { Hono } from 'hono';
import { z } from 'zod';
import type { InlineMedia, UserContent } from '../../../../sdk/index.js';
import { sniffMime } from '../../../core/formats/mime.js';
import { isModelImage, PDF } from '../../../features/attachments/file-types.js';
import { readInlineFile } from '../../../features/attachments/ingest-media.js';
import { MESSAGES_COLLECTION } from '../../../features/attachments/limits.js';
import { isMediaRejectedError, MediaRejectedError } from '../../../features/attachments/rejection.js';
import { deleteSessionFile, listSessionFiles } from '../../../features/attachments/session-files.js';
import type { Session } from '../../../features/sessions/session.js';
import { rethrowFromStore } from '../../http/failure.js';
import type { RouteContext } from '../../http/route-context.js';
import { readMessage } from '../../http/routes/attachments.js';
import { refuseFields } from './field-problems.js';
import { idempotencyKey } from './jobs.js';
import type { Thread } from './page-data.js';

type Message = Thread['messages'][number];

/** In base64: more than it takes to tell a file's type. */
const HEAD_LENGTH = 8192;

/** The collection is open to a host's own records too, which the page cannot draw. */
const messageSchema = z.object({ id: z.string(), content: z.array(z.looseObject({ type: z.string() })) });

async function messagesOf(session: Session): Promise<Message[]> {
  return (await session.records(MESSAGES_COLLECTION))
    .filter(({ value }) => messageSchema.safeParse(value).success)
    .map(({ key, value }) => ({ id: key, content: (value as Message).content }));
}

function fileIdsIn(messages: readonly Message[]): Set<string> {
  const blocks = messages.flatMap(({ content }) => content);
  return new Set(blocks.flatMap((block) => (block.type === 'file-ref' ? block.fileId : [])));
}

/** A browser takes a file's type from its name, and a person cannot correct it. So here the bytes decide. */
async function withRealType(block: InlineMedia, name: string): Promise<InlineMedia> {
  if (block.data === '' || !(isModelImage(block.mimeType) || block.mimeType === PDF)) return block;
  const mimeType = await sniffMime(Buffer.from(block.data.slice(0, HEAD_LENGTH), 'base64'));
  if (mimeType) return { ...block, mimeType };
  const named = block.mimeType === PDF ? 'PDF' : 'picture';
  throw new MediaRejectedError(
    'unreadable',
    name,
    `is named like a ${named}, but is not one. Save it again, or remove it.`,
  );
}

/** Ingestion stops at the first file that it refuses, and the composer marks them all. */
async function checkFiles(given: readonly UserContent[]): Promise<UserContent[]> {
  const blocks: UserContent[] = [];
  const problems = new Map<string, string>();
  for (const block of given) {
    try {
      const checked = 'data' in block ? await withRealType(block, block.name ?? '') : block;
      if ('data' in checked) await readInlineFile(checked, checked.name ?? '');
      blocks.push(checked);
    } catch (error) {
      if (!isMediaRejectedError(error)) throw error;
      problems.set(error.file, error.message);
    }
  }
  refuseFields(problems);
  return blocks;
}

export function messageRoutes(app: Hono, { features, access, rateLimit }: RouteContext): void {
  const { sessions, lifecycle } = features;
  const { files } = features.messages;

  app.get('/_studio/sessions/:id/messages', async (c) => {
    const session = sessions.session(await access.activeSession(c, c.req.param('id')));
    const attached = files ? await listSessionFiles(files, session.id).catch(rethrowFromStore) : [];
    const usedBytes = attached.reduce((total, { size }) => total + size, 0);
    return c.json({ messages: await messagesOf(session), usedBytes } satisfies Thread);
  });

  app.post('/_studio/sessions/:id/messages', async (c) => {
    const record = await access.activeSession(c, c.req.param('id'));
    rateLimit.uploads(record.id);
    const id = idempotencyKey(c);
    const blocks = await checkFiles(await readMessage(c));

    const storing = access.whileOwned(c, record, async () => {
      const messages = await messagesOf(sessions.session(record));
      if (!messages.some((message) => message.id === id)) await features.messages.add(record, blocks, id);
    });
    await lifecycle.track(storing).catch(rethrowFromStore);
    return c.body(null, 204);
  });

  app.delete('/_studio/sessions/:id/messages/:messageId', async (c) => {
    const record = await access.activeSession(c, c.req.param('id'));
    const session = sessions.session(record);
    const key = c.req.param('messageId');

    // The files go first: after a failure the message is still there, to be deleted again.
    const deleting = access.whileOwned(c, record, async () => {
      const messages = await messagesOf(session);
      const stillNamed = fileIdsIn(messages.filter(({ id }) => id !== key));
      for (const fileId of fileIdsIn(messages.filter(({ id }) => id === key))) {
        if (files && !stillNamed.has(fileId)) await deleteSessionFile(files, fileId, session.id);
      }
      await session.commit([{ collection: MESSAGES_COLLECTION, key, value: undefined }]);
    });
    await lifecycle.track(deleting).catch(rethrowFromStore);
    return c.body(null, 204);
  });
}
