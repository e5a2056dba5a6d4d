import { join } from 'node:path';
import type { Hono } from 'hono';
import { z } from 'zod';
import type { Config, Slot } from '../../../core/config/slot.js';
import { KIND_NAMES } from '../../../core/kinds/index.js';
import { jsonSchemaOf } from '../../../core/plugins/describe-action.js';
import { sha256 } from '../../../core/store/index.js';
import { parseInput } from '../../../core/validation/parse-input.js';
import { listProviders, writeProvider } from '../../../features/setup/add-provider.js';
import type { RouteContext } from '../../http/route-context.js';
import type { ReloadReport, SessionSummary, Status } from './page-data.js';

/** How the last reload went, whether an edit or a person caused it. */
export interface ReloadStatus {
  /** Grows with each reload. */
  version: number;
  /** What did not take effect. Empty after a good reload. */
  problems: string[];
}

/** Reads the configuration and the plugins again. */
export interface Reloader {
  reload(): Promise<ReloadReport>;
  status(): ReloadStatus;
}

export interface Setup extends Reloader {
  /** The configuration's file, which need not exist yet. */
  path: string;
}

const changeSchema = z.strictObject({
  add: z
    .strictObject({
      provider: z.string(),
      kind: z.enum(KIND_NAMES),
      model: z.string().min(1).max(200),
      slot: z
        .string()
        .regex(/^[\w-]{1,100}$/, 'must be letters, digits, "-" and "_"')
        .optional(),
      replace: z.boolean().optional(),
      key: z.string().optional(),
      budget: z.number().nonnegative().optional(),
    })
    .optional(),
});

/** Changes with whatever could change a price or a refusal. No key goes into it. */
export function versionOf(config: Config): string {
  const termsOf = ({ name, model, pricing, defaults, wireMetadata, voices, keyProblem }: Slot): unknown[] => [
    ...[name, model, pricing, defaults, wireMetadata, [...voices], keyProblem],
  ];
  const chains = config.slots.map(({ name, kind }) => {
    try {
      return kind && config.chain(kind, name).map(termsOf);
    } catch {
      // A broken slot is among the problems.
      return undefined;
    }
  });
  return sha256(JSON.stringify([config.slots, chains, config.problems, config.budgets])).slice(0, 16);
}

/** What the page reads and changes of the whole host. */
export function statusRoutes(app: Hono, { runtime, features, readJson }: RouteContext, given?: Setup): void {
  const { slots, plugins, sessions, env } = features;
  const setup: Setup = given ?? {
    path: join(slots.config.directory, 'llm.toml'),
    reload: () => runtime.reload().then(() => plugins.reload(slots.config)),
    status: () => ({ version: 0, problems: [] }),
  };

  async function listSessions(): Promise<SessionSummary[]> {
    return (await sessions.list())
      .filter(({ state }) => state === 'active')
      .map(({ id, incarnation, plugins }) => ({ id, incarnation, plugins: plugins ?? undefined }))
      .sort((a, b) => a.id.localeCompare(b.id, 'en', { numeric: true }));
  }

  app.get('/_studio/status', async (c) => {
    const { config } = slots;
    const { version, problems: unapplied } = setup.status();
    return c.json({
      ...{ slots: config.slots, textSlots: config.textSlots, problems: slots.problems(), unapplied },
      version: `${version} ${versionOf(config)}`,
      sessions: await listSessions(),
      actions: [...plugins.actions].map(([id, action]) => ({
        id,
        description: action.description,
        schema: jsonSchemaOf(action),
      })),
      providers: listProviders(env),
    } satisfies Status);
  });

  app.get('/_studio/usage', async (c) => c.json(await runtime.usage()));

  app.post('/_studio/config', async (c) => {
    const { add } = parseInput(changeSchema, await readJson(c), 'The body');
    // An addition is judged against the file as it is now, and none is made to a file that cannot be read.
    const report = await setup.reload();
    if (!add) return c.json(report);
    const written = writeProvider(setup.path, add, { config: slots.config, wires: slots.wires, env });
    return c.json({ ...(await setup.reload()), written } satisfies ReloadReport);
  });
}
