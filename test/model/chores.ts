/* The steps that buy nothing. Each changes the product and the model alike. */
import { sha256 } from '../../runtime/store/bytes.js';
import { PIN_PREFIX } from '../../runtime/store/pins.js';
import { samplePng } from '../../runtime/testing/sample-media.js';
import { DAY_MS } from './clock.js';
import { forkOf, mayRead, newSession, type SessionId } from './model.js';
import type { World } from './world.js';

/** The id is used again at once, by someone who must find nothing. */
export async function deleteSession({ hosts: [host], model }: World, id: SessionId) {
  await (await host.open(model.session(id))).delete();
  model.sessions.set(id, newSession(id));
  await host.runtime.openSession(id, { payer: model.session(id).payer });
}

/** The fork takes the place of the session `to`. */
export async function fork({ hosts: [, host], model }: World, from: SessionId, to: SessionId) {
  await (await host.open(model.session(to))).delete();
  await (await host.open(model.session(from))).fork(to);
  model.sessions.set(to, forkOf(model.session(from), to));
}

export const IMPORTS = ['nothing', 'a new file', 'its own files', "the others' files"] as const;

/** Whoever has a file's bytes may import them, and so may read the file until the next import. */
export async function importFiles(
  { hosts: [host], model }: World,
  id: SessionId,
  what: (typeof IMPORTS)[number],
) {
  const session = model.session(id);
  const known = (isOwn: boolean) =>
    [...model.files].filter(([file]) => mayRead(session, file) === isOwn).map(([, bytes]) => bytes);
  const files = {
    nothing: [],
    'a new file': [samplePng(`import ${model.files.size}`)],
    'its own files': known(true),
    "the others' files": known(false),
  }[what];

  await (await host.open(session)).importMedia(files.map((bytes) => ({ name: sha256(bytes), bytes })));
  session.imported = files.map((bytes) => sha256(bytes));
  for (const bytes of files) model.files.set(sha256(bytes), bytes);
}

/** Deletes all that may be deleted, with the results that nobody has collected in a day. */
export async function cleanUp({ hosts: [, host], model }: World) {
  const expireRefs = { sessionIdPrefix: PIN_PREFIX, maxAgeMs: DAY_MS };
  await host.runtime.store.cleanup(new Set(), {
    dryRun: false,
    maxBytes: 0,
    expireRefs,
    now: new Date(Date.now()),
  });
  model.noteCleanup();
}

/** One round of `runtime.work()`. Only a restart ends the rounds. */
export async function work({ hosts }: World, index: number) {
  hosts[index].runtime.work();
  await hosts[index].idle();
  await hosts[index].restart();
}
