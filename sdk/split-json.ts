import { z } from 'zod';
import { base64Of } from './base64.js';
import type { FileOutlets, Overflow, PieceListener } from './overflow.js';
import { isPlainObject } from './provider-api.js';
import { safeParse } from './safe-parse.js';

// A reply that is mostly base64 is decoded while it arrives. Left to `JSON.parse`, each picture would be
// copied four times, and hold up the event loop for all of them at once.

const QUOTE = 0x22;

/** A shorter string is left to `JSON.parse`. */
const LONG_STRING = 16 * 1024;

/** The most memory that is allocated in advance, whatever `Content-Length` claims. */
const MAX_RESERVED_BYTES = 64 * 1024 * 1024;

/** A file up to this size stays in memory, so an ordinary picture needs no temporary file. */
const IN_MEMORY_BYTES = 8 * 1024 * 1024;
/** How much of a larger file is gathered for one write. */
const OVERFLOW_WRITE_BYTES = 512 * 1024;
/** How much a listener hears at a time. A smaller file is not worth one. */
const PIECE_BYTES = 256 * 1024;

type DecodedFile = Uint8Array | Overflow;

function encodeAgain(file: DecodedFile): string {
  return base64Of(file instanceof Uint8Array ? file : file.readAll());
}

/** JSON in which long base64 strings are replaced by markers. */
interface SplitJson {
  outline: string;
  /** By marker. Encoding the bytes gives exactly the string that it replaced. */
  files: Map<string, DecodedFile>;
}

/** Decodes successive strings into one large buffer, to avoid an allocation for each chunk. */
class Base64Decoder {
  #buffer = Buffer.alloc(0);
  #size = 0;
  #overflow: Overflow | undefined;
  #outlets: FileOutlets | undefined;
  #listener: PieceListener | undefined;
  /** How many of the buffered bytes the listener has heard. */
  #heard = 0;
  readonly #expectedBytes: number;

  constructor(expectedBytes: number, outlets?: FileOutlets) {
    this.#expectedBytes = Math.min(expectedBytes, MAX_RESERVED_BYTES);
    this.#outlets = outlets;
  }

  get isEmpty(): boolean {
    return this.#size === 0 && !this.#overflow;
  }

  /** Passes the buffered bytes to the outlet that suits the file's size, if there are enough of them. */
  async passOn(): Promise<void> {
    if (this.#overflow || Math.max(this.#size, this.#expectedBytes) > IN_MEMORY_BYTES) {
      this.#listener = undefined;
      // Never after base64 padding, because `add` detects padding from the buffered size.
      if (this.#size >= OVERFLOW_WRITE_BYTES && this.#size % 3 === 0) await this.#flush();
    } else if (this.#size - this.#heard >= PIECE_BYTES) {
      if (this.#heard === 0) this.#listener = this.#outlets?.openListener?.();
      this.#tellListener();
    }
  }

  #tellListener(): void {
    this.#listener?.add(this.#buffer.subarray(this.#heard, this.#size));
    this.#heard = this.#size;
  }

  /**
   * Moves the buffered bytes to the overflow file. If the write fails, the whole file stays in memory, since it is paid
   * for.
   */
  async #flush(): Promise<void> {
    const overflow = this.#overflow ?? this.#outlets?.openOverflow();
    if (!overflow) return;
    const bytes = this.#buffer.subarray(0, this.#size);
    if (await overflow.append(bytes)) {
      this.#overflow = overflow;
      this.#size = 0;
      return;
    }
    this.#buffer = Buffer.concat([overflow.readAll(), bytes]);
    this.#size = this.#buffer.length;
    this.#overflow = undefined;
    this.#outlets = undefined;
  }

  /** Adds nothing, and gives false, unless `text` is base64 as an encoder would write it. */
  add(text: string): boolean {
    const needed = this.#size + Math.ceil(text.length * 0.75);
    if (needed > this.#buffer.length) {
      const larger = Buffer.alloc(Math.max(4 * needed, this.#expectedBytes));
      this.#buffer.copy(larger, 0, 0, this.#size);
      this.#buffer = larger;
    }
    const end = this.#size + this.#buffer.write(text, this.#size, 'base64');
    // Node skips invalid characters, which shows in the decoded length, and also accepts the URL-safe alphabet.
    const isPlain = 4 * (end - this.#size) === 3 * text.length && !text.includes('-') && !text.includes('_');
    const isExact = isPlain || this.#buffer.toString('base64', this.#size, end) === text;
    const followsPadding = text !== '' && this.#size % 3 !== 0;
    if (!isExact || followsPadding) return false;
    this.#size = end;
    return true;
  }

  /** Gives what was added since the last call. */
  async take(): Promise<DecodedFile> {
    if (this.#overflow) await this.#flush();
    const bytes = this.#buffer.subarray(0, this.#size);
    const file = this.#overflow ?? bytes;
    this.#tellListener();
    this.#listener?.end(bytes);
    this.#buffer = this.#buffer.subarray(this.#size);
    this.#size = this.#heard = 0;
    this.#overflow = this.#listener = undefined;
    return file;
  }
}

export async function splitJson(
  body: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
  declaredLength: number,
  outlets?: FileOutlets,
): Promise<SplitJson> {
  const decoder = new Base64Decoder(Math.ceil(declaredLength * 0.75), outlets);
  const outline: Buffer[] = [];
  const files = new Map<string, DecodedFile>();
  /** The undecoded text since the last quote. Undefined once the current string has proved not to be base64. */
  let pending: string | undefined;

  async function keepAsText(): Promise<void> {
    outline.push(Buffer.from(encodeAgain(await decoder.take()) + (pending ?? ''), 'latin1'));
    pending = undefined;
  }

  async function extend(bytes: Buffer): Promise<void> {
    if (pending === undefined) return void outline.push(bytes);
    pending += bytes.toString('latin1');
    if (pending.length < LONG_STRING) return;
    const wholeGroups = pending.length - (pending.length % 4);
    if (!decoder.add(pending.slice(0, wholeGroups))) return keepAsText();
    pending = pending.slice(wholeGroups);
    await decoder.passOn();
  }

  async function close(): Promise<void> {
    if (!decoder.isEmpty && decoder.add(pending ?? '')) {
      const marker = `file-${crypto.randomUUID()}`;
      files.set(marker, await decoder.take());
      outline.push(Buffer.from(marker));
    } else await keepAsText();
  }

  for await (const { buffer, byteOffset, length } of body) {
    const chunk = Buffer.from(buffer, byteOffset, length);
    const first = chunk.indexOf(QUOTE);
    const last = first < 0 ? first : chunk.lastIndexOf(QUOTE);
    if (first >= 0) {
      await extend(chunk.subarray(0, first));
      await close();
      outline.push(chunk.subarray(first, last + 1));
      pending = '';
    }
    await extend(chunk.subarray(last + 1));
  }
  await keepAsText();
  return { outline: new TextDecoder().decode(Buffer.concat(outline)), files };
}

/** Replaces a base64 string that was decoded while the reply arrived. Only {@link base64Bytes} accepts it. */
class Decoded {
  wasTaken = false;
  readonly bytes: Uint8Array;

  constructor(bytes: Uint8Array) {
    this.bytes = bytes;
  }

  take(): Uint8Array {
    this.wasTaken = true;
    return this.bytes;
  }
}

/** A zod schema for a base64 field of a reply that {@link readJson} reads. It gives the bytes. */
export const base64Bytes = z
  .union([z.string().min(1), z.instanceof(Decoded)])
  .transform((given) =>
    given instanceof Decoded ? given.take() : Buffer.from(given.replace(/^data:[^,]*,/, ''), 'base64'),
  ) as z.ZodType<Uint8Array, string>;

/** Parses the JSON. Each marker becomes its entry in `standIns`, or else its original base64 string again. */
function join({ outline, files }: SplitJson, standIns: Map<unknown, Decoded>): unknown {
  const text = outline.replace(/file-[\da-f-]{36}/g, (marker) => {
    const file = standIns.has(marker) ? undefined : files.get(marker);
    return file ? encodeAgain(file) : marker;
  });
  return standIns.size > 0 ? JSON.parse(text, (_, value) => standIns.get(value) ?? value) : JSON.parse(text);
}

/**
 * Finds a placeholder left in the output: a union can accept one in a branch that fails, then pass it through in the
 * next.
 */
function holdsStandIn(value: unknown): boolean {
  if (value instanceof Decoded) return true;
  return (Array.isArray(value) || isPlainObject(value)) && Object.values(value).some(holdsStandIn);
}

/** Parses the JSON with `schema`. A decoded string stays as bytes only where the schema has `base64Bytes`. */
export function parseSplitJson<T>(
  json: SplitJson,
  schema: z.ZodType<T>,
  decoded = [...json.files],
): z.ZodSafeParseResult<T> {
  const standIns = new Map(
    decoded.map(([marker, file]) => [marker, new Decoded(file instanceof Uint8Array ? file : file.head)]),
  );
  if (standIns.size === 0) return safeParse(schema, join(json, standIns));
  try {
    const data = schema.parse(join(json, standIns));
    const taken = decoded.filter(([marker]) => standIns.get(marker)?.wasTaken);
    if (taken.length < decoded.length) return parseSplitJson(json, schema, taken);
    return holdsStandIn(data) ? parseSplitJson(json, schema, []) : { success: true, data };
  } catch {
    return parseSplitJson(json, schema, []);
  }
}
