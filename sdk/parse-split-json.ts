import type { z } from 'zod';
import { Decoded } from './base64-bytes.js';
import { isPlainObject } from './provider-api.js';
import { safeParse } from './safe-parse.js';
import { base64Of, type SplitJson } from './split-json.js';

/** Parses the JSON. Each marker becomes its entry in `standIns`, or else its original base64 string again. */
function join({ outline, files }: SplitJson, standIns: Map<unknown, Decoded>): unknown {
  const text = outline.replace(/file-[\da-f-]{36}/g, (marker) => {
    const file = standIns.has(marker) ? undefined : files.get(marker);
    return file ? base64Of(file) : marker;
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
    decoded.map(([marker, file]) => [marker, new Decoded(Buffer.isBuffer(file) ? file : file.head)]),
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
