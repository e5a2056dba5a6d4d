/** Encodes the bytes where they lie. `Buffer.from(bytes)` would copy them first. */
export function base64Of({ buffer, byteOffset, length }: Uint8Array): string {
  return Buffer.from(buffer, byteOffset, length).toString('base64');
}
