/** Buffer's readers over the same memory. Nothing is copied, so nothing may be written. */
export function viewOf(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

/** The bytes at an offset as characters: fewer, or none, past the end. */
export function tagAt(file: Buffer, offset: number, length = 4): string {
  return file.toString('latin1', offset, offset + length);
}
