import { tagAt } from './byte-view.js';

/** The top-level boxes of an MP4, AVIF or HEIC file, by name. Undefined if one is cut short. */
export function readBoxes(file: Buffer): Map<string, Buffer> | undefined {
  const boxes = new Map<string, Buffer>();
  for (let at = 0; at + 8 <= file.length; ) {
    // A size of 0 means "to the end", and 1 that a 64-bit size follows the name.
    let size = file.readUInt32BE(at) || file.length - at;
    if (size === 1 && at + 16 <= file.length) size = Number(file.readBigUInt64BE(at + 8));
    if (size < 8 || at + size > file.length) return undefined;
    boxes.set(tagAt(file, at + 4), file.subarray(at + 8, at + size));
    at += size;
  }
  return boxes;
}
