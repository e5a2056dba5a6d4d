import { z } from 'zod';

/** Replaces a base64 string that was decoded while the reply arrived. Only {@link base64Bytes} accepts it. */
export class Decoded {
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
