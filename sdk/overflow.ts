/*
 * Lets the runtime take a reply's base64 files while they arrive: a large one out of memory, and an ordinary one to the
 * store's disk. It offers this only to the built-in wires, which pass a file on and read no more than its start.
 */

/** Takes one large decoded file as it arrives. */
export interface Overflow {
  /** Gives false, and adds nothing, if the bytes could not be written. */
  append(bytes: Uint8Array): Promise<boolean>;
  readAll(): Uint8Array;
  /** The file's first bytes. The wire receives them instead of the file, and the runtime maps them back to it. */
  readonly head: Uint8Array;
}

/** Hears one decoded file that stays in memory. A file that moves to an overflow after all gets no `end`. */
export interface PieceListener {
  add(piece: Uint8Array): void;
  /** `whole` is all the pieces, as the wire receives them. */
  end(whole: Uint8Array): void;
}

export interface FileOutlets {
  openOverflow(): Overflow;
  openListener?(): PieceListener | undefined;
}

const offered = new WeakMap<Response, FileOutlets>();

export function offerOutlets(response: Response, outlets: FileOutlets): Response {
  offered.set(response, outlets);
  return response;
}

export function outletsFor(response: Response): FileOutlets | undefined {
  return offered.get(response);
}
