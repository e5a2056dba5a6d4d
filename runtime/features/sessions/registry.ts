import { MediaError } from '../../../sdk/errors.js';
import type { LiveSession } from '../../core/media/caller.js';
import type { SessionRecord } from '../../core/store/session-directory.js';
import { liveSession, newOwnerToken } from './live-session.js';
import type { Parts, RunPolicy } from './plugin-context.js';
import { createRun, type Run } from './run.js';
import { runAction } from './run-action.js';
import { checkedSessionId, createSession, hostCall, type Session, type SessionParts } from './session.js';
import { deleteIncarnation, forkSession, openSession } from './session-lifetime.js';

/** The sessions as a front end reaches them. It checks a caller against a record, and then acts on that incarnation. */
export interface SessionRegistry {
  /** In any state. */
  find(id: unknown): Promise<SessionRecord | null>;
  list(): Promise<readonly SessionRecord[]>;
  /** Creates the session on first use. */
  open(id: string): Promise<SessionRecord>;
  /** Refuses an id that is taken, and gives the owner's token. */
  create(id: string, opening: { plugins?: string[]; payer?: string }): Promise<string>;
  /** Gives the token of the fork's owner. */
  fork(parent: SessionRecord, id: string): Promise<string>;
  delete(record: SessionRecord): Promise<void>;
  withLock<T>(id: string, work: () => Promise<T>): Promise<T>;
  session(record: SessionRecord): Session;
  /** Runs an action. `record` must have been read just now, since it is not checked again first. */
  act(record: SessionRecord, name: string, input: unknown, policy: RunPolicy): Promise<unknown>;
  live(record: SessionRecord): LiveSession;
  /** The way into the pipeline. */
  run(record: SessionRecord, policy?: RunPolicy): Run;
}

export function refuseUnknownPlugins({ plugins }: Parts, ids: readonly string[] = []): void {
  const unknown = ids.find((id) => !plugins.trust.has(id));
  if (unknown === undefined) return;
  const loaded = [...plugins.trust.keys()].join(', ') || 'none';
  throw new MediaError('INVALID_REQUEST', `No plugin has the id "${unknown}". Loaded plugins: ${loaded}.`);
}

export function createSessionRegistry(parts: SessionParts): SessionRegistry {
  const { directory, lifecycle } = parts;
  const live = (record: SessionRecord): LiveSession => liveSession(directory, record);

  return {
    live,
    find: async (id) => directory.get(checkedSessionId(id)),
    list: () => hostCall(parts, () => directory.list()),
    open: (id) => hostCall(parts, async () => openSession(parts, checkedSessionId(id), {})),
    async create(id, opening) {
      refuseUnknownPlugins(parts, opening.plugins);
      const { token, hash } = newOwnerToken(id);
      await hostCall(parts, () =>
        openSession(parts, id, { ...opening, ownerTokenHash: hash, mustBeNew: true }),
      );
      return token;
    },
    async fork(parent, id) {
      const { token, hash } = newOwnerToken(id);
      await forkSession(parts, live(parent), id, hash);
      return token;
    },
    delete: (record) => hostCall(parts, () => deleteIncarnation(parts, record)),
    withLock: (id, work) => lifecycle.track(directory.withLock(id, work)),
    session: (record) => createSession(parts, record),
    act: (record, name, input, policy) =>
      runAction(parts, live(record), name, input, { ...policy, isSessionChecked: true }),
    run: (record, policy = {}) => createRun(parts, live(record), policy),
  };
}
