import { isMediaError, type PluginHttp, z } from 'mediawire/sdk';

export interface Bot {
  token: string;
  apiRoot: string;
  http: PluginHttp;
}

/** What `ingestMedia` accepts for one file. More would be downloaded only to be refused. */
const MAX_BYTES = 8 * 1024 * 1024;
const TIMEOUT_MS = 60_000;

/** The only kind of error whose words are passed on. Any other may quote a URL, and each URL holds the token. */
class DownloadProblem extends Error {}

const getFileReply = z.discriminatedUnion('ok', [
  z.object({
    ok: z.literal(true),
    result: z.object({ file_path: z.string(), file_size: z.number().optional() }),
  }),
  z.object({ ok: z.literal(false), description: z.string() }),
]);

function checkSize(size = 0): void {
  if (size > MAX_BYTES) throw new DownloadProblem('it is larger than 8 MiB');
}

async function locate(bot: Bot, fileId: string, signal: AbortSignal): Promise<string> {
  const url = `${bot.apiRoot}/bot${bot.token}/getFile?${new URLSearchParams({ file_id: fileId })}`;
  const response = await bot.http.fetchWithRetry(url, { signal });
  const { data: reply } = getFileReply.safeParse(await response.json().catch(() => undefined));
  if (!reply) throw new DownloadProblem(`Telegram gave no path for it (HTTP ${response.status})`);
  if (!reply.ok) {
    const secret = bot.token.slice(bot.token.indexOf(':') + 1);
    throw new DownloadProblem(`Telegram answered "${reply.description.replaceAll(secret, '…')}"`);
  }
  checkSize(reply.result.file_size);
  return reply.result.file_path;
}

async function read(bot: Bot, path: string, signal: AbortSignal): Promise<Buffer> {
  const encodedPath = path.split('/').map(encodeURIComponent).join('/');
  const response = await bot.http.fetchWithRetry(`${bot.apiRoot}/file/bot${bot.token}/${encodedPath}`, {
    signal,
  });
  if (!response.ok) {
    await response.body?.cancel();
    throw new DownloadProblem(`Telegram answered HTTP ${response.status}`);
  }
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of response.body ?? []) {
    size += chunk.length;
    checkSize(size);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** The Bot API's two steps: ask for the file's path, then fetch it. A `problem` never holds the token. */
export async function download(
  bot: Bot,
  fileId: string,
  callerSignal: AbortSignal,
): Promise<{ bytes: Buffer } | { problem: string }> {
  const signal = AbortSignal.any([callerSignal, AbortSignal.timeout(TIMEOUT_MS)]);
  try {
    return { bytes: await read(bot, await locate(bot, fileId, signal), signal) };
  } catch (error) {
    callerSignal.throwIfAborted();
    if (error instanceof DownloadProblem) return { problem: error.message };
    if (signal.aborted) return { problem: 'it took more than a minute' };
    if (isMediaError(error) && error.code === 'URL_NOT_ALLOWED') {
      return { problem: "the Bot API's address is not in the host's network.allowOrigins" };
    }
    return { problem: 'the connection to Telegram failed' };
  }
}
