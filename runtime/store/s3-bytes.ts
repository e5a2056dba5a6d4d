import { randomUUID } from 'node:crypto';
import { MediaError } from '../../sdk/errors.js';
import { type ByteStore, bytesMissing, contentPath, idAtPath, sha256, webStream } from './bytes.js';
import { ignoreBody, type S3Client } from './s3-client.js';
import { probeSpool, spool } from './spool.js';

/** The most that S3 takes in one PUT. */
const MAX_OBJECT_BYTES = 5 * 1024 ** 3;

async function listIds(s3: S3Client): Promise<string[]> {
  const ids: string[] = [];
  // Encoded keys need no XML parser, and the last one says where the next page starts.
  const query: Record<string, string> = { 'list-type': '2', 'encoding-type': 'url', prefix: s3.prefix };
  for (;;) {
    const page = (await s3.send({ method: 'GET', query }, ({ body }) => body.text())) ?? '';
    const keys = Array.from(page.matchAll(/<Key>([^<]*)<\/Key>/g), ([, key = '']) =>
      decodeURIComponent(key.replaceAll('+', ' ')),
    );
    ids.push(...keys.flatMap((key) => idAtPath(key.slice(s3.prefix.length)) ?? []));
    const last = keys.at(-1);
    if (last === undefined || !page.includes('<IsTruncated>true<')) return ids;
    query['start-after'] = last;
  }
}

/** Keeps each file at `{prefix}/{ab}/{cd}/{sha256}.bin` in a bucket. */
export function createS3Bytes(s3: S3Client): ByteStore {
  async function has(id: string): Promise<boolean> {
    return (await s3.send({ method: 'HEAD', key: contentPath(id) }, ignoreBody)) !== null;
  }

  return {
    maxFileBytes: MAX_OBJECT_BYTES,

    async probe() {
      await probeSpool();
      // A key of its own, because some services take only one write a second on each.
      const key = `mediawire-probe-${randomUUID()}`;
      const content = Buffer.from(key);
      const body = { size: content.length, sha256: sha256(content), open: () => content };
      await s3.send({ method: 'PUT', key, body }, ignoreBody);
      // A bucket that forbids deleting can still keep a result.
      await s3.send({ method: 'DELETE', key }, ignoreBody).catch(() => {});
    },

    // An object appears whole or not at all, and nobody reads it before its row exists. So the slow
    // upload goes straight to its place, outside the lock, and is repeated only if a delete came between.
    async stage(source) {
      const { id, size, open, discard } = await spool(source, MAX_OBJECT_BYTES);
      const path = contentPath(id);
      const upload = (): Promise<unknown> =>
        s3.send({ method: 'PUT', key: path, body: { size, sha256: id, open } }, ignoreBody);
      try {
        await upload();
      } catch (error) {
        await discard();
        throw error;
      }
      return {
        id,
        size,
        path,
        async publish() {
          if (!(await has(id))) await upload();
        },
        finish: discard,
      };
    },

    async read(id) {
      const content = await s3.send({ method: 'GET', key: contentPath(id) }, ({ body }) =>
        body.arrayBuffer(),
      );
      if (!content) throw bytesMissing(id, s3.location);
      return new Uint8Array(content);
    },

    async stream(id, range) {
      const reply = await s3.send(
        { method: 'GET', key: contentPath(id), range: range && `bytes=${range.start}-${range.end}` },
        (opened) => opened,
      );
      if (!reply) throw bytesMissing(id, s3.location);
      if (!range || reply.statusCode === 206) return webStream(reply.body);
      await ignoreBody(reply);
      throw new MediaError(
        'STORE_ERROR',
        `S3 at ${s3.location} ignores Range. Use a server that honours it.`,
      );
    },

    has,
    remove: async (id) => void (await s3.send({ method: 'DELETE', key: contentPath(id) }, ignoreBody)),
    inventory: async () => ({ ids: await listIds(s3), temporaries: [] }),
    close: s3.close,
  };
}
