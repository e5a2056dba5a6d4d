import { createRequire } from 'node:module';
import { type Readable, Writable } from 'node:stream';
import {
  fromJsonSchema,
  type jsonSchemaValidator,
  McpServer,
  ResourceTemplate,
  type ServerContext,
} from '@modelcontextprotocol/server';
import { StdioServerTransport, serveStdio } from '@modelcontextprotocol/server/stdio';
import { z } from 'zod';
import { hasCode, MediaError } from '../../../sdk/errors.js';
import { withDeadline } from '../../core/concurrency/abortable.js';
import type { LiveSession } from '../../core/media/caller.js';
import { isFinished, storeError } from '../../core/store/index.js';
import { parseInput } from '../../core/validation/parse-input.js';
import type { ContextOptions } from '../../features/sessions/plugin-context.js';
import type { Job, JobTerms } from '../../features/sessions/session.js';
import type { Features } from '../../runtime-features.js';
import { type AgentFiles, errorResult, FILE_URI_TEMPLATE, jobResult, readResource } from './results.js';
import { portableSchema } from './schemas.js';
import { CANCEL_JOB, GET_JOB, listTools, type Tool } from './tools.js';

interface McpOptions extends Pick<AgentFiles, 'save'> {
  /** The one session that the agent can reach. */
  sessionId: string;
  /** How long a call waits for its job before it answers with the job's id. */
  waitMs: number;
  /** For the session and the day, so that restarting the server does not lift it. */
  maxCost?: number;
  cacheOnly?: boolean;
}

/** One call of a tool. */
interface Asking {
  jobs: Features['jobs'];
  options: McpOptions;
  session: LiveSession;
  request: ServerContext['mcpReq'];
  protocol: string;
}

type Answer = { job: Job; offset?: number };

/** Each tool checks its own input. Its JSON Schema is only an approximation, for the model to read. */
const UNCHECKED: jsonSchemaValidator = {
  getValidator: () => (data) => ({ valid: true, data: data as never, errorMessage: undefined }),
};

/** The first version of the protocol in which progress has a message. */
const MESSAGES_SINCE = '2025-03-26';

const cancelSchema = z.object({ jobId: z.string() });
const getSchema = cancelSchema.extend({
  offset: z.int().min(0).optional().describe('Gives the text of a shortened result, from this character on.'),
});

function progressReporter({ request: { _meta, notify }, protocol }: Asking): ContextOptions['onProgress'] {
  const progressToken = _meta?.progressToken;
  if (progressToken === undefined) return undefined;
  // MCP requires `progress` to increase, and the percentages of an action's several calls do not, so count events.
  let progress = 0;
  return ({ phase, percent }) => {
    const message = percent === undefined ? phase : `${phase} ${Math.round(percent)}%`;
    const params = { progressToken, progress: ++progress, ...(protocol >= MESSAGES_SINCE && { message }) };
    notify({ method: 'notifications/progress', params }).catch(() => undefined);
  };
}

/** No plugin's action can have this name, so only an MCP server runs these jobs. */
function actionName({ name }: Tool): string {
  return `mcp:${name}`;
}

async function currentJob({ jobs, session }: Asking, id: string): Promise<Job> {
  const job = await jobs.get(session, id);
  if (job) return job;
  throw new MediaError('NOT_FOUND', `There is no job "${id}". It may have expired: repeat the call.`);
}

/** Gives the job once it has ended, or as it stands when the wait is over. */
async function waitForJob(asking: Asking, id: string): Promise<Job> {
  const { jobs, session, options, request } = asking;
  const late = (): Error => new MediaError('TIMEOUT', 'The job is still running.');
  try {
    return await withDeadline(options.waitMs, late, [request.signal], (signal) =>
      jobs.follow(session, id, { signal, onProgress: progressReporter(asking) }),
    );
  } catch (error) {
    // A job's own failure is in the job, so a timeout can only be the wait's.
    if (!hasCode(error, 'TIMEOUT')) throw error;
    return currentJob(asking, id);
  }
}

async function runTool(asking: Asking, tool: Tool, input: unknown): Promise<Answer> {
  const { jobs, session, options } = asking;
  const { sessionId, maxCost, cacheOnly } = options;
  const runId = `mcp ${sessionId}`;
  const terms: JobTerms = { runId, maxCost, capSource: '--max-cost', capPeriod: 'day', cacheOnly };
  const { id } = await jobs.start(session, `${tool.pluginId}/${actionName(tool)}`, input, {}, terms);
  try {
    return { job: await waitForJob(asking, id) };
  } catch (error) {
    // The agent will never learn the id, so nobody else could stop the job.
    await jobs.cancel(session, id).catch(() => undefined);
    throw error;
  }
}

/** If the server that ran the job has stopped, this one takes it up. */
async function getJob(asking: Asking, input: unknown): Promise<Answer> {
  const { jobId, offset } = parseInput(getSchema, input, 'The input');
  const job = await currentJob(asking, jobId);
  if (isFinished(job)) return { job, offset };
  await asking.jobs.takeUp(asking.session, jobId);
  return { job: await waitForJob(asking, jobId), offset };
}

async function cancelJob({ jobs, session }: Asking, input: unknown): Promise<Answer> {
  return { job: await jobs.cancel(session, parseInput(cancelSchema, input, 'The input').jobId) };
}

const JOB_TOOLS = [
  {
    name: GET_JOB,
    description: 'Waits for a job that another tool left running. Gives its result, or says to ask again.',
    inputSchema: z.toJSONSchema(getSchema),
    answer: getJob,
  },
  {
    name: CANCEL_JOB,
    description: 'Stops a job. What it had already sent to a provider is still billed.',
    inputSchema: z.toJSONSchema(cancelSchema),
    answer: cancelJob,
  },
];

/** Gives a factory, because the SDK may make a second server while it agrees on a version with the client. */
export function mcpServerFactory(features: Features, options: McpOptions): () => McpServer {
  const { version } = createRequire(import.meta.url)('mediawire/package.json') as { version: string };
  const { sessions, jobs } = features;
  const tools = listTools(features);
  for (const tool of tools) jobs.defineHostAction(actionName(tool), tool.action, tool.pluginId);
  const offered = tools.map((tool) => ({
    ...tool,
    answer: (asking: Asking, input: unknown) => runTool(asking, tool, input),
  }));
  const files: AgentFiles = {
    save: options.save,
    previews: new Map(),
    async open(id) {
      const file = await features.files.find(id, await sessions.open(options.sessionId));
      return { ...file, read: () => features.files.bytes(file) };
    },
  };

  return () => {
    const server = new McpServer({ name: 'mediawire', version });
    for (const { name, description, inputSchema: full, answer } of [...offered, ...JOB_TOOLS]) {
      const inputSchema = fromJsonSchema(portableSchema(full) as Tool['inputSchema'], UNCHECKED);
      server.registerTool(name, { description, inputSchema }, async (input, { mcpReq: request }) => {
        const protocol = server.server.getNegotiatedProtocolVersion() ?? '';
        try {
          // Opened for each call, since it may be deleted while the server runs.
          const session = sessions.live(await sessions.open(options.sessionId));
          const { job, offset } = await answer({ jobs, options, session, request, protocol }, input);
          return await jobResult(protocol, job, files, offset);
        } catch (error) {
          return errorResult(protocol, storeError(error));
        }
      });
    }
    server.registerResource(
      'file',
      new ResourceTemplate(FILE_URI_TEMPLATE, { list: undefined }),
      { description: 'A file of this session, by the id in its ref.' },
      ({ href }, { id }) => readResource(files, href, id),
    );
    return server;
  };
}

/** Gives the only way to standard output. From now on, `console.log` and the like go to standard error. */
export function reserveStandardOutput(): Writable {
  const { stdout, stderr } = process;
  const write = stdout.write.bind(stdout);
  stdout.write = (...args: unknown[]): boolean => {
    Reflect.apply(stderr.write, stderr, args);
    // A stream that is piped here would otherwise wait for a drain that comes on standard error.
    return true;
  };
  return new Writable({ write: (chunk, _encoding, done) => void write(chunk, done) });
}

interface Connection {
  input: Readable;
  output: Writable;
  stop: AbortSignal;
  onError(error: Error): void;
}

/** Serves one client, until it leaves or `stop` fires. */
export function serveClient(
  factory: () => McpServer,
  { input, output, stop, onError }: Connection,
): Promise<void> {
  return new Promise((resolve) => {
    // The SDK takes `onclose` for itself, and also closes by itself, on a broken pipe or an oversized message.
    class Transport extends StdioServerTransport {
      override close(): Promise<void> {
        return super.close().finally(resolve);
      }
    }
    const { close } = serveStdio(factory, { transport: new Transport(input, output), onerror: onError });
    if (stop.aborted) void close();
    else stop.addEventListener('abort', close);
  });
}
