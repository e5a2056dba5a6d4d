import type { z } from '../../sdk/index.js';

/** Reads a failed reply's body, if it is the provider's own JSON and not, say, a gateway's web page. */
export function errorBody<T>(body: string, schema: z.ZodType<T>): T | undefined {
  try {
    return schema.safeParse(JSON.parse(body)).data;
  } catch {
    return undefined;
  }
}
