import {
  type CallToolResult,
  type ContentBlock,
  ProtocolError,
  ProtocolErrorCode,
  type ReadResourceResult,
  ResourceNotFoundError,
} from '@modelcontextprotocol/server';
import { base64Of } from '../../../sdk/base64.js';
import { hasCode, type MediaError, messageOf } from '../../../sdk/errors.js';
import type { MediaRef } from '../../../sdk/index.js';
import { setRecent } from '../../core/concurrency/recent.js';
import { baseMime, extensionOf } from '../../core/formats/mime.js';
import { isFinished } from '../../core/store/index.js';
import { resultParts } from '../../core/validation/find-refs.js';
import type { Job } from '../../features/sessions/session.js';
import { familyOf } from '../../features/transform/recipe.js';
import { previewOf } from '../../features/transform/transform-file.js';
import { GET_JOB } from './tools.js';

export const FILE_URI_TEMPLATE = 'mediawire://files/{id}';

/** The first version of the protocol with resource links and structured content. */
const LINKS_SINCE = '2025-06-18';

/** Even given twice, it is under the 25,000 tokens and 50,000 characters that Claude Code takes from a tool. */
const MAX_TEXT_BYTES = 20_000;
/** In base64 this fits the 10 MiB message at which the official client closes the connection. */
const MAX_RESOURCE_BYTES = 7_000_000;
/** Of all the previews in one result. In base64 they stay under a megabyte. */
const MAX_INLINE_BYTES = 700_000;
const MAX_PREVIEWS = 8;
const PREVIEW_SIDES = [1024, 512, 256];
/** Most have about 100 kB. */
const PREVIEWS_KEPT = 64;
const MAX_LINKS = 20;

/** The one session's files, as the agent may have them. */
export interface AgentFiles {
  /** Another session's file gets the same `NOT_FOUND` as one that does not exist. */
  open(id: string): Promise<{ mime: string; size: number; read(): Promise<Uint8Array> }>;
  /** Writes a file where the agent can open it, and gives its path. */
  save?(ref: MediaRef, bytes: Uint8Array): Promise<string>;
  /** The latest previews, by file and size. */
  previews: Map<string, ContentBlock>;
}

type Body = Record<string, unknown>;

function toolResult(
  protocol: string,
  body: Body,
  isError: boolean,
  blocks: ContentBlock[] = [],
): CallToolResult {
  const text = JSON.stringify(body);
  const isRecent = protocol >= LINKS_SINCE;
  const content = blocks.filter(({ type }) => isRecent || type !== 'resource_link');
  // Where there is structured content, several clients show their model nothing else.
  const isStructured = isRecent && !blocks.some(({ type }) => type === 'image');
  return {
    content: [{ type: 'text', text }, ...content],
    ...(isStructured && { structuredContent: JSON.parse(text) }),
    isError,
  };
}

function describeError({ code, message, reason, billed }: MediaError): object {
  return { code, message: clipped(message, 40), reason, billed };
}

export function errorResult(protocol: string, error: MediaError): CallToolResult {
  return toolResult(protocol, { error: describeError(error) }, true);
}

/** The first of `make(size)`, `make(size / 2)` and so on that is short enough. */
function fitted(size: number, make: (size: number) => Body): Body {
  const body = make(size);
  const fits = size === 0 || Buffer.byteLength(JSON.stringify(body)) <= MAX_TEXT_BYTES;
  return fits ? body : fitted(Math.floor(size / 2), make);
}

function startOf(text: string, length: number): string {
  return text.slice(0, length).replace(/[\ud800-\udbff]$/, '');
}

/** The value with at most `count` members in each list and object, and a hundred characters for each in a text. */
function clipped(value: unknown, count: number): unknown {
  if (typeof value === 'string')
    return value.length > count * 100 ? `${startOf(value, count * 100)}…` : value;
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.slice(0, count).map((member) => clipped(member, count));
  const members = Object.entries(value).slice(0, count);
  return Object.fromEntries(members.map(([key, member]) => [key, clipped(member, count)]));
}

function shortened(body: Body): Body {
  if (Buffer.byteLength(JSON.stringify(body)) <= MAX_TEXT_BYTES) return body;
  const { saved, result, ...head } = body;
  const note = `Long lists and texts are cut short. Call ${GET_JOB} with this jobId and "offset": 0 to read all.`;
  return fitted(256, (count) => ({
    ...head,
    saved: clipped(saved, count),
    shortened: note,
    result: clipped(result, count),
  }));
}

/** A stretch of the whole answer's JSON text. */
function pageOf(body: Body, offset: number): Body {
  const rest = JSON.stringify(body).slice(offset);
  return fitted(MAX_TEXT_BYTES * 0.75, (length) => {
    const text = startOf(rest, length);
    const nextOffset = text.length < rest.length ? offset + text.length : undefined;
    return { jobId: body.jobId, text, nextOffset };
  });
}

async function saveAll({ open, save }: AgentFiles, refs: MediaRef[]): Promise<object[] | undefined> {
  if (!save) return undefined;
  const saved = [];
  for (const ref of refs) {
    try {
      saved.push({ path: await save(ref, await (await open(ref.id)).read()), id: ref.id });
    } catch (error) {
      saved.push({ error: messageOf(error), id: ref.id });
    }
  }
  return saved;
}

async function preview(files: AgentFiles, id: string, maxBytes: number): Promise<ContentBlock | undefined> {
  // Opened first, since the session may no longer have the file.
  const source = await files.open(id);
  const key = `${id} ${maxBytes}`;
  const keep = (block: ContentBlock): ContentBlock => setRecent(files.previews, key, block, PREVIEWS_KEPT);
  const kept = files.previews.get(key);
  if (kept) return keep(kept);
  for (const side of PREVIEW_SIDES) {
    const { bytes, mime } = await previewOf(source, side);
    if (bytes.length <= maxBytes) return keep({ type: 'image', data: base64Of(bytes), mimeType: mime });
  }
  return undefined;
}

/** A preview of the first pictures, and a link to the first files. */
async function fileBlocks(files: AgentFiles, refs: MediaRef[]): Promise<ContentBlock[]> {
  const pictures = refs.filter(({ mime }) => familyOf(mime) === 'picture').slice(0, MAX_PREVIEWS);
  const previews = await Promise.all(
    // A preview that cannot be made must not hide a paid result. Reading the link tells what is wrong.
    pictures.map(({ id }) => preview(files, id, MAX_INLINE_BYTES / pictures.length).catch(() => undefined)),
  );
  const links = refs.slice(0, MAX_LINKS).map(
    ({ id, mime, size }): ContentBlock => ({
      type: 'resource_link',
      uri: FILE_URI_TEMPLATE.replace('{id}', id),
      name: `${id.slice(0, 12)}.${extensionOf(mime)}`,
      mimeType: baseMime(mime),
      size,
    }),
  );
  return [...previews.filter((block) => block !== undefined), ...links];
}

export async function jobResult(
  protocol: string,
  job: Job,
  files: AgentFiles,
  offset?: number,
): Promise<CallToolResult> {
  const { id: jobId, status, progress, result, error } = job;
  if (!isFinished(job)) {
    const next = `It goes on in the background. Call ${GET_JOB} with this jobId to wait for the result.`;
    return toolResult(protocol, { jobId, status, progress: clipped(progress, 10), next }, false);
  }
  if (error) return toolResult(protocol, { jobId, status, error: describeError(error) }, status === 'failed');

  const named = resultParts(result).flatMap((part) => part.refs);
  const refs = [...new Map(named.map((ref) => [ref.id, ref])).values()];
  // The paths come first, where a client that cuts the text leaves them.
  const body = { jobId, status, saved: await saveAll(files, refs), result };
  if (offset !== undefined) return toolResult(protocol, pageOf(body, offset), false);
  return toolResult(protocol, shortened(body), false, await fileBlocks(files, refs));
}

export async function readResource(files: AgentFiles, uri: string, id: unknown): Promise<ReadResourceResult> {
  try {
    const { mime, size, read } = await files.open(String(id));
    if (size > MAX_RESOURCE_BYTES) {
      const problem = `The file has ${size} bytes, and a message carries at most ${MAX_RESOURCE_BYTES}`;
      const remedy = 'Start "mediawire mcp" with --out <folder>, and repeat the call to get it there';
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, `${problem}. ${remedy}.`);
    }
    return { contents: [{ uri, mimeType: mime, blob: base64Of(await read()) }] };
  } catch (error) {
    throw hasCode(error, 'NOT_FOUND') ? new ResourceNotFoundError(uri) : error;
  }
}
