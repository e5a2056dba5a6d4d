import { mkdir, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Context, Hono } from 'hono';
import { z } from 'zod';
import { mediaIdSchema } from '../../../../core/validation/identifiers.js';
import { parseInput } from '../../../../core/validation/parse-input.js';
import type { PackFolder } from '../../../../features/assets/build/pack-folder.js';
import { hashesOf } from '../../../../features/assets/build/record.js';
import { readManifest } from '../../../../features/assets/manifest/read-manifest.js';
import type { PackFile } from '../../../../features/assets/pack/pack-format.js';
import { readPackFile } from '../../../../features/assets/pack/read-pack.js';
import { Refusal } from '../../../http/failure.js';
import { fileReply } from '../../../http/file-reply.js';
import type { RouteContext } from '../../../http/route-context.js';
import { makeThumbnail, readUpload, thumbnailReply, wantsThumbnail } from '../files.js';
import { idempotencyKey } from '../jobs.js';
import { detailOf } from './detail.js';
import { type Activity, isPending } from './page-data.js';
import { planOf } from './plan.js';
import { createQueue } from './queue.js';
import { itemOf, pageOf, type Row, rowsOf, sheetQuery } from './sheet.js';
import { createSurveyor, entryIn, MANIFEST_PATH, PACK_FOLDER, type Survey } from './survey.js';

const name = z.string().min(1);

const purchaseSchema = z.discriminatedUnion('type', [
  z.strictObject({ type: z.literal('build'), name: name.optional(), refresh: z.boolean().optional() }),
  z.strictObject({ type: z.literal('reroll'), name }),
]);

const startSchema = z.strictObject({
  task: z.discriminatedUnion('type', [
    purchaseSchema,
    z.strictObject({ type: z.literal('pick'), name, take: z.int().min(1) }),
    z.strictObject({ type: z.literal('adopt'), name }),
  ]),
  fingerprint: z.string().optional(),
});

/** Each is named after its picture's hash. They may be lost at any time, which only costs time. */
const THUMBNAILS = join('.mediawire', 'thumbnails');

/** The address holds the file's hash, so its bytes never change. */
const CACHE_CONTROL = 'private, max-age=3600, immutable';

async function saveThumbnail(path: string, bytes: Uint8Array): Promise<void> {
  await mkdir(THUMBNAILS, { recursive: true });
  await writeFile(join(THUMBNAILS, '.gitignore'), '*\n');
  const temporary = `${path}.${crypto.randomUUID()}`;
  await writeFile(temporary, bytes);
  await rename(temporary, path);
}

async function thumbnailOf(file: PackFile): Promise<Uint8Array | undefined> {
  const path = join(THUMBNAILS, `${file.sha256}.webp`);
  const kept = await readFile(path).catch(() => undefined);
  if (kept?.length) return kept;
  const made = await makeThumbnail({ mime: file.mime, read: () => readPackFile(PACK_FOLDER, file) });
  if (made) await saveThumbnail(path, made).catch(() => {});
  return made;
}

async function removeOldThumbnails(pack: PackFolder): Promise<void> {
  const hashes = [...pack.records.values()].flatMap(({ chosen }) => hashesOf(chosen));
  const wanted = new Set(hashes.map((hash) => `${hash}.webp`));
  for (const name of await readdir(THUMBNAILS)) {
    if (name.endsWith('.webp') && !wanted.has(name)) await rm(join(THUMBNAILS, name));
  }
}

/** Serves only what the pack lists, and only with the bytes that it lists. No path comes from the request. */
async function packFileReply(c: Context, pack: PackFolder, name: string, id: string): Promise<Response> {
  const message = `The pack has no such file of "${name}", or it was edited.`;
  const notInPack = new Refusal(404, 'NOT_FOUND', message);
  const file = entryIn(pack, name)?.files.find(({ sha256 }) => sha256 === id);
  if (!file || pack.contentAt(file.path) !== id) throw notInPack;
  const thumbnail = wantsThumbnail(c) ? await thumbnailOf(file) : undefined;
  if (thumbnail) return thumbnailReply(c, id, thumbnail, CACHE_CONTROL);
  return fileReply(c, {
    ...{ mime: file.mime, size: file.size, version: id, cacheControl: CACHE_CONTROL, isReadWhole: true },
    async read(span) {
      const bytes = await readPackFile(PACK_FOLDER, file).catch(() => Promise.reject(notInPack));
      return bytes.subarray(span?.start, span && span.end + 1);
    },
  });
}

const query = <T>(c: Context, schema: z.ZodType<T>): T => parseInput(schema, c.req.query(), 'The query');

/** The Assets view works on the manifest and the pack of the working folder. */
export function assetRoutes(app: Hono, context: RouteContext): void {
  const surveyor = createSurveyor(() => context.features.slots.config);
  const queue = createQueue(context, surveyor);
  let last: { stamp: string; ended: number; survey: Promise<Survey> } | undefined;

  const body = async <T>(c: Context, schema: z.ZodType<T>): Promise<T> =>
    parseInput(schema, await context.readJson(c), 'The body');

  /** A build writes many records, and a survey after each would go through the whole pack as often. */
  function survey(rescan = false): Promise<Survey> {
    const { ended } = queue;
    const stamp = surveyor.stamp();
    const isEdited = rescan || (last?.stamp !== stamp && !queue.isLockedElsewhere());
    if (last?.ended === ended && !(isEdited && !queue.runs.some(isPending))) return last.survey;
    const found = surveyor.survey();
    if (!last) found.then(() => removeOldThumbnails(surveyor.pack())).catch(() => {});
    last = { stamp, ended, survey: found };
    return found;
  }

  /** A survey with no assets may be of a damaged pack, which nothing else can then be read from. */
  async function readRows(found: Survey): Promise<Map<string, Row>> {
    return found.assets.length > 0 ? rowsOf(found, await queue.readOutcomes()) : new Map();
  }

  app.get('/_studio/assets', async (c) => {
    const asked = query(c, sheetQuery);
    const found = await survey(asked.rescan);
    return c.json(pageOf(found, [...(await readRows(found)).values()], surveyor.pack, asked));
  });

  app.get('/_studio/assets/activity', (c) => {
    const { runs, ended } = queue;
    const isLocked = queue.isLockedElsewhere();
    const version = isLocked ? 'locked' : `${ended} ${runs.find(isPending)?.done} ${surveyor.stamp()}`;
    return c.json({ runs, isLocked, version } satisfies Activity);
  });

  app.get('/_studio/assets/file', (c) => {
    const asked = query(c, z.object({ name, id: mediaIdSchema }));
    return packFileReply(c, surveyor.pack(), asked.name, asked.id);
  });

  // A POST, since it may copy takes into the store.
  app.post('/_studio/assets/detail', async (c) => {
    const { name: asset } = await body(c, z.strictObject({ name }));
    const found = await survey();
    const row = (await readRows(found)).get(asset);
    if (!row || !found.manifest)
      throw new Refusal(404, 'NOT_FOUND', `No asset named "${asset}" can be read from ${MANIFEST_PATH}.`);
    const pack = surveyor.pack();
    const isQueued = queue.runs.some((run) => isPending(run) && (run.task.name ?? asset) === asset);
    return c.json(await detailOf(context, found.manifest, pack, itemOf(row, pack), isQueued));
  });

  app.post('/_studio/assets/plan', async (c) => {
    const purchase = await body(c, purchaseSchema);
    return c.json(await planOf(context, readManifest(MANIFEST_PATH), purchase));
  });

  app.post('/_studio/assets/runs', async (c) =>
    c.json(await queue.add({ id: idempotencyKey(c), ...(await body(c, startSchema)) }), 202),
  );

  app.post('/_studio/assets/adopt', async (c) => {
    const { name: asset, fileName } = query(c, z.object({ name, fileName: name }));
    const mimeType = c.req.header('content-type') || 'application/octet-stream';
    const file = { fileName, mimeType, data: await readUpload(c) };
    const task = { type: 'adopt', name: asset } as const;
    return c.json(await queue.add({ id: crypto.randomUUID(), task, file }), 202);
  });

  app.post('/_studio/assets/stop', (c) => {
    queue.stop();
    return c.body(null, 204);
  });
}
