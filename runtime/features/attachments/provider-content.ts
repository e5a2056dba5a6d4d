import { z } from 'zod';
import { MediaError } from '../../../sdk/errors.js';
import type { InlineMedia, UserContent } from '../../../sdk/index.js';
import { canonicalMime } from '../../core/formats/mime.js';
import { readPictureHeader } from '../../core/formats/picture-header.js';
import { parseInput } from '../../core/validation/parse-input.js';
import { fromBase64, toBase64 } from './base64.js';
import { armFor, charsetOf, isModelImage, isTextType, PDF } from './file-types.js';
import type { Message } from './outgoing-media.js';

/** Why a file becomes a note. The model reads the reason, and can tell the person what to send instead. */
class NotSent {
  constructor(readonly reason: string) {}
}

/** A text file's content. Text in another charset than the declared one is never guessed at. */
function readText(data: string, charset: string): string | NotSent {
  const unreadable = new NotSent(
    `it cannot be read as ${charset} text. Save it as UTF-8, or declare its charset`,
  );
  try {
    const decoder = new TextDecoder(charset, { fatal: true });
    // Without `stream`, some versions of Node read windows-1252 as Latin-1, and lose "€" and curly quotes.
    const text = decoder.decode(fromBase64(data), { stream: true }) + decoder.decode();
    // UTF-16 passes as other charsets with a U+0000 in each letter, and in the wrong byte order with U+FFFE.
    if (/[\0\ufffe]/.test(text)) return unreadable;
    return text.trim() === '' ? new NotSent('it is empty') : text;
  } catch {
    return unreadable;
  }
}

interface OutgoingFile {
  block: InlineMedia;
  /** Canonical, without parameters. */
  mime: string;
  charset: string;
}

/** One provider's blocks. `media` gives `undefined` for a kind of file that the provider never takes. */
interface ContentFormat<Block> {
  text(text: string): Block;
  media(file: OutgoingFile): Block | NotSent | undefined;
}

const LABELS = { image: 'Image', document: 'Document', audio: 'Audio' };

/** Describes a block in text. A model that knows a file was left out can ask for it in another form. */
function asText(block: UserContent, notSent?: NotSent): string {
  switch (block.type) {
    case 'text':
      return block.text;
    case 'form-response':
      return `[Form response: ${JSON.stringify(block.values)}]`;
    case 'file-ref':
      return `[Attached file: ${block.name}]`;
    case 'image':
    case 'document':
    case 'audio':
      return `[${LABELS[block.type]}: ${block.name || block.mimeType}${notSent ? ` (not sent: ${notSent.reason})` : ''}]`;
    default: {
      const { type } = block as { type: unknown };
      throw new MediaError(
        'INVALID_REQUEST',
        `A "${type}" block is not user content. Format it in the host.`,
      );
    }
  }
}

function isInlineMedia(block: { type: string }): block is InlineMedia {
  // A host's own block may be an `image` of another shape.
  return Object.hasOwn(LABELS, block.type) && 'data' in block && 'mimeType' in block;
}

function formatBlock<Block>(block: UserContent, format: ContentFormat<Block>): Block {
  const media =
    isInlineMedia(block) && armFor(block.mimeType)
      ? format.media({ block, mime: canonicalMime(block.mimeType), charset: charsetOf(block.mimeType) })
      : undefined;
  return media instanceof NotSent ? format.text(asText(block, media)) : (media ?? format.text(asText(block)));
}

function formatContent<Block>(content: readonly UserContent[], format: ContentFormat<Block>): Block[] {
  // A composer sends empty text beside a file with no caption, and it says nothing to the model.
  return content
    .filter((block) => block.type !== 'text' || block.text.trim() !== '')
    .map((block) => formatBlock(block, format));
}

/** A content part of a user message in an OpenAI-compatible chat completion. */
export type OpenAiPart = { type: 'text'; text: string } | { type: 'image_url'; image_url: { url: string } };

function openAiMedia({ mime, block: { data } }: OutgoingFile): OpenAiPart | NotSent | undefined {
  if (!isModelImage(mime)) return undefined;
  if (mime === 'image/gif' && readPictureHeader(fromBase64(data), mime)?.isAnimated)
    return new NotSent('it is an animated GIF');
  return { type: 'image_url', image_url: { url: `data:${mime};base64,${data}` } };
}

/** A message's `content` for OpenAI-compatible servers. Images go as data URLs, and other files become notes. */
export function toOpenAiContent(content: readonly UserContent[]): OpenAiPart[] {
  return formatContent<OpenAiPart>(content, { text: (text) => ({ type: 'text', text }), media: openAiMedia });
}

/** A part of a message in the Gemini API. */
export type GooglePart = { text: string } | { inlineData: { mimeType: string; data: string } };

/** What Gemini's guides list. Any other type fails the whole request. */
const GOOGLE_BINARY_TYPES = new Set([
  'application/pdf',
  ...['png', 'jpeg', 'webp'].map((name) => `image/${name}`),
  ...'wav mpeg mp4 aiff aac ogg opus flac webm pcm alaw mulaw'.split(' ').map((name) => `audio/${name}`),
  ...'mp4 mpeg mpg mov quicktime avi x-flv webm wmv 3gpp'.split(' ').map((name) => `video/${name}`),
]);
const GOOGLE_TEXT_TYPES = new Set(['text/plain', 'text/csv', 'text/html', 'text/markdown']);

/** From a browser's name for a type to Gemini's. */
const GOOGLE_SPELLINGS = new Map([
  ['audio/x-aiff', 'audio/aiff'],
  ['audio/x-aac', 'audio/aac'],
  ['video/x-msvideo', 'video/avi'],
  ['video/x-ms-wmv', 'video/wmv'],
]);

function googleMedia({ mime, charset, block: { data } }: OutgoingFile): GooglePart | NotSent {
  const mimeType = GOOGLE_SPELLINGS.get(mime) ?? mime;
  if (GOOGLE_BINARY_TYPES.has(mimeType)) return { inlineData: { mimeType, data } };
  if (!isTextType(mime)) return new NotSent(`the model cannot read ${mime}`);
  const text = readText(data, charset);
  if (text instanceof NotSent) return text;
  const utf8 = toBase64(new TextEncoder().encode(text));
  return { inlineData: { mimeType: GOOGLE_TEXT_TYPES.has(mime) ? mime : 'text/plain', data: utf8 } };
}

/** A message's `parts` for Gemini. The types that it reads go inline, and other files become notes. */
export function toGoogleParts(content: readonly UserContent[]): GooglePart[] {
  return formatContent<GooglePart>(content, { text: (text) => ({ text }), media: googleMedia });
}

// From Anthropic's vision guide. One picture past a limit fails the whole request.
const MAX_BASE64_LENGTH = { anthropic: 10_000_000, bedrock: 5_000_000, vertex: 5_000_000 };
const MAX_SIDE = 8000;
const MAX_PICTURES = 100;
/** A request with more files than this is held to the smaller side. */
const MANY_FILES = 20;
const MAX_SIDE_AMONG_MANY = 2000;

type AnthropicPlatform = keyof typeof MAX_BASE64_LENGTH;

// Each message of a request looks at the pictures of all the others.
const longestSides = new WeakMap<InlineMedia, number>();

function longestSide(picture: InlineMedia): number {
  const known = longestSides.get(picture);
  if (known !== undefined) return known;
  const size = readPictureHeader(fromBase64(picture.data), canonicalMime(picture.mimeType));
  const side = size ? Math.max(size.width, size.height) : 0;
  longestSides.set(picture, side);
  return side;
}

function faultOf(picture: InlineMedia, platform: AnthropicPlatform): NotSent | undefined {
  const maxLength = MAX_BASE64_LENGTH[platform];
  if (picture.data.length > maxLength) return new NotSent(`it is over ${(maxLength * 3) / 4e6} MB`);
  if (longestSide(picture) > MAX_SIDE) return new NotSent(`it is over ${MAX_SIDE} pixels on a side`);
  return undefined;
}

/** The pictures among a request's blocks that Anthropic would refuse. Of too many, the newest are kept. */
function refusedPictures(
  blocks: readonly { type: string }[],
  platform: AnthropicPlatform,
): ReadonlyMap<InlineMedia, NotSent> {
  const files = blocks.filter(isInlineMedia);
  const pictures = files.filter((file) => armFor(file.mimeType) === 'image');
  // Bedrock and Vertex count documents among the many.
  const documents = platform === 'anthropic' ? 0 : files.length - pictures.length;
  const crowded = new NotSent('the conversation has too many pictures');
  const refused = new Map<InlineMedia, NotSent>();
  let kept = 0;
  let hasLarge = false;
  for (const picture of pictures.reverse()) {
    const fault = faultOf(picture, platform);
    const isLarge: boolean = hasLarge || longestSide(picture) > MAX_SIDE_AMONG_MANY;
    if (fault || kept >= (isLarge ? MANY_FILES - documents : MAX_PICTURES)) {
      refused.set(picture, fault ?? crowded);
    } else {
      kept++;
      hasLarge = isLarge;
    }
  }
  return refused;
}

/** A content block of Anthropic's Messages API. */
export type AnthropicBlock =
  | { type: 'text'; text: string }
  | {
      type: 'image';
      source: {
        type: 'base64';
        media_type: 'image/png' | 'image/jpeg' | 'image/gif' | 'image/webp';
        data: string;
      };
    }
  | {
      type: 'document';
      title?: string;
      source:
        | { type: 'base64'; media_type: 'application/pdf'; data: string }
        | { type: 'text'; media_type: 'text/plain'; data: string };
    };

/** Options of {@link toAnthropicContent}. */
export interface AnthropicOptions {
  /** Where the model runs. Bedrock and Vertex take smaller pictures. Default `anthropic`. */
  platform?: 'anthropic' | 'bedrock' | 'vertex';
  /** Every message of the request, this one included, since some limits count all its pictures. */
  request?: readonly Pick<Message, 'content'>[];
}

const platformSchema = z.enum(['anthropic', 'bedrock', 'vertex']).default('anthropic');

/** The trailer that names a PDF's encryption is never compressed. */
function isEncrypted(pdf: string): boolean {
  return /\/Encrypt\s*(\d+\s+\d+\s+R|<<)/.test(new TextDecoder('latin1').decode(fromBase64(pdf)));
}

function anthropicDocument({ mime, charset, block }: OutgoingFile): AnthropicBlock | NotSent | undefined {
  const { data, name } = block;
  const titled = { type: 'document' as const, ...(name && { title: name }) };
  if (mime === PDF) {
    if (isEncrypted(data)) return new NotSent('it is encrypted');
    return { ...titled, source: { type: 'base64', media_type: PDF, data } };
  }
  if (!mime.startsWith('text/')) return undefined;
  const text = readText(data, charset);
  return text instanceof NotSent
    ? text
    : { ...titled, source: { type: 'text', media_type: 'text/plain', data: text } };
}

/** A message's `content` for Anthropic, within the limits of a platform and of the whole request. */
export function toAnthropicContent(
  content: readonly UserContent[],
  options: AnthropicOptions,
): AnthropicBlock[];
/** A message's `content` for Anthropic. Images, PDFs and `text/*` go inline, and other files become notes. */
export function toAnthropicContent(content: readonly UserContent[]): AnthropicBlock[];
export function toAnthropicContent(
  content: readonly UserContent[],
  options: AnthropicOptions = {},
): AnthropicBlock[] {
  const platform = parseInput(platformSchema, options.platform, 'The platform');
  const request = options.request ?? [];
  let refused: ReadonlyMap<InlineMedia, NotSent>[] | undefined;

  function media(file: OutgoingFile): AnthropicBlock | NotSent | undefined {
    const { mime, block } = file;
    if (!isModelImage(mime)) return anthropicDocument(file);
    // The message is also judged alone, since `request` may be absent or hold copies of its blocks.
    refused ??= [request.flatMap((message) => message.content), content].map((blocks) =>
      refusedPictures(blocks, platform),
    );
    const notSent = refused.find((pictures) => pictures.has(block))?.get(block);
    return notSent ?? { type: 'image', source: { type: 'base64', media_type: mime, data: block.data } };
  }

  return formatContent<AnthropicBlock>(content, { text: (text) => ({ type: 'text', text }), media });
}
