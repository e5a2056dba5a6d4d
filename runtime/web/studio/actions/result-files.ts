import type { MediaRef } from '../../browser/index.js';

export interface ResultFile {
  /** Where in the result it is. */
  label: string;
  file: MediaRef;
  /** Known where the action handed back a whole `generate` result. */
  cached?: boolean;
}

function isRef(value: object): value is MediaRef {
  const { id, mime, size } = value as Partial<MediaRef>;
  return /^[0-9a-f]{64}$/.test(String(id)) && typeof mime === 'string' && typeof size === 'number';
}

/** Every ref in an action's result, in the order written. */
export function resultFiles(value: unknown, label = 'result', cached?: boolean): ResultFile[] {
  if (typeof value !== 'object' || value === null) return [];
  if (isRef(value)) return [{ label, file: value, cached }];
  if (Array.isArray(value)) return value.flatMap((item) => resultFiles(item, label, cached));
  const mark = 'cached' in value && typeof value.cached === 'boolean' ? value.cached : undefined;
  return Object.entries(value).flatMap(([key, member]) =>
    key === 'refs' ? resultFiles(member, label, mark) : resultFiles(member, key),
  );
}
