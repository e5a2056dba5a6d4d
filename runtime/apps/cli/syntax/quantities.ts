import { InvalidArgumentError } from 'commander';

const MS_PER_UNIT: Record<string, number> = {
  s: 1000,
  m: 60_000,
  h: 3_600_000,
  d: 86_400_000,
  w: 604_800_000,
};
const SIZE_UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];

/** An empty one is usually a shell variable that is not set, and must not stand for the default. */
export function parseName(text: string): string {
  if (text.trim() !== '') return text;
  throw new InvalidArgumentError('Give it a value, or leave the flag out.');
}

export function parseNumber(text: string): number {
  if (/^-?(\d+(\.\d*)?|\.\d+)$/.test(text.trim())) return Number(text);
  throw new InvalidArgumentError('Write a number, such as 2 or 1.5.');
}

export function parseCost(text: string): number {
  if (/^(\d{1,9}(\.\d*)?|\.\d+)$/.test(text.trim())) return Number(text);
  throw new InvalidArgumentError('Write an amount with no currency sign, such as 5 or 0.50.');
}

export function parseCount(text: string): number {
  if (/^\d{1,15}$/.test(text.trim())) return Number(text);
  throw new InvalidArgumentError('Write a whole number, such as 2.');
}

export function parsePort(text: string): number {
  if (/^\d+$/.test(text.trim()) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError('Write a port from 1 to 65535, or 0 for any free one.');
}

function durationOf(text: string): number | undefined {
  // "M" is left out: it could mean months.
  const [, amount, unit = ''] = /^(\d{1,7}) *([smhdwSHDW])$/.exec(text.trim()) ?? [];
  return amount === undefined ? undefined : Number(amount) * (MS_PER_UNIT[unit.toLowerCase()] ?? 0);
}

/** In milliseconds. */
export function parseDuration(text: string): number {
  const duration = durationOf(text);
  if (duration !== undefined) return duration;
  throw new InvalidArgumentError('Write a number and s, m (minutes), h, d or w, such as 30d.');
}

/** An ISO 8601 date or time, or a duration that counts back from now. */
export function parseTime(text: string): Date {
  const ago = durationOf(text);
  if (ago !== undefined) return new Date(Date.now() - ago);
  const [written = '', day] = /^(\d{4}-\d\d-\d\d)([T ].+)?$/i.exec(text.trim()) ?? [];
  const time = new Date(written);
  // Date reads 30 February as a day in March.
  if (day && time.toJSON() && new Date(day).toJSON()?.startsWith(day)) return time;
  throw new InvalidArgumentError('Write a date such as 2026-01-31, or a time ago such as 7d.');
}

/** In bytes. `MB` counts in thousands and `MiB` in 1,024s. */
export function parseSize(text: string): number {
  const [, amount, prefix, binary] = /^(\d{1,15}(?:\.\d+)?) *(?:([kmgt])(i?))?b?$/i.exec(text.trim()) ?? [];
  // A bare 500 could mean files or megabytes, and as bytes it would select nearly everything.
  if (amount === undefined || (/\d$/.test(text.trim()) && Number(amount) > 0)) {
    throw new InvalidArgumentError('Write a size with its unit, such as 500MB or 2GiB.');
  }
  const power = prefix ? 'kmgt'.indexOf(prefix.toLowerCase()) + 1 : 0;
  return Math.round(Number(amount) * (binary ? 1024 : 1000) ** power);
}

export function formatSize(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), SIZE_UNITS.length - 1);
  return `${(bytes / 1024 ** power).toFixed(power === 0 ? 0 : 1)} ${SIZE_UNITS[power]}`;
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** Such as "a, b and 3 more". */
export function listNames(names: readonly string[], shown = 5): string {
  const more = names.length - shown;
  return names.slice(0, shown).join(', ') + (more > 0 ? ` and ${more} more` : '');
}
