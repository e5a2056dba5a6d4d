import type { z } from 'zod';
import { safeParse, safeParseAsync } from '../../../../sdk/safe-parse.js';
import { Refusal } from '../../http/failure.js';

type Issue = z.core.$ZodRawIssue;

const TYPE_NAMES: Record<string, string> = {
  string: 'text',
  int: 'a whole number',
  number: 'a number',
  boolean: 'true or false',
  array: 'a list',
  object: 'an object',
  date: 'a date, such as 2030-12-31',
};

const UNITS: Record<string, string> = { string: 'character', array: 'item' };

function bound(origin: string, relation: string, limit: number | bigint): string {
  const unit = UNITS[origin];
  return unit
    ? `must have ${relation} ${limit} ${unit}${limit === 1 ? '' : 's'}`
    : `must be ${relation} ${limit}`;
}

/** Stands in for zod's default messages. One that a schema's author wrote takes precedence. */
function plainWords(issue: Issue): string | undefined {
  if (issue.input === undefined || issue.input === '') return 'must be filled in';
  switch (issue.code) {
    case 'invalid_type':
      return `must be ${TYPE_NAMES[issue.expected] ?? issue.expected}`;
    case 'too_small':
      return bound(issue.origin, issue.inclusive === false ? 'more than' : 'at least', issue.minimum);
    case 'too_big':
      return bound(issue.origin, issue.inclusive === false ? 'less than' : 'at most', issue.maximum);
    case 'invalid_value':
      return `must be one of ${issue.values.join(', ')}`;
    case 'invalid_format':
      return issue.format === 'regex'
        ? `must match ${issue.pattern}`
        : `must be a valid ${issue.format.replace('_', ' ')}`;
    case 'not_multiple_of':
      return `must be a multiple of ${issue.divisor}`;
    case 'unrecognized_keys':
      return `has no field named ${issue.keys.join(' or ')}`;
    default:
      return 'is not a value that is accepted here';
  }
}

function sentence(inner: readonly PropertyKey[], message: string): string {
  const place = inner
    .map((step) => (typeof step === 'number' ? `item ${step + 1}` : String(step)))
    .join(', ');
  const text = place ? `${place}: ${message}` : message;
  return text.charAt(0).toUpperCase() + text.slice(1) + (/[.!?]$/.test(text) ? '' : '.');
}

/** The first problem of each field, in a person's words. A problem of the whole value has the name "". */
export function fieldProblems(
  schema: z.ZodType,
  value: unknown,
  reword = (issue: z.core.$ZodIssue): z.core.$ZodIssue => issue,
): Map<string, string> {
  return byField(safeParse(schema, value, { error: plainWords }).error?.issues.map(reword));
}

/** Like {@link fieldProblems}, for an action's schema, whose checks may be async. */
export async function actionProblems(schema: z.ZodType, value: unknown): Promise<Map<string, string>> {
  return byField((await safeParseAsync(schema, value, { error: plainWords })).error?.issues);
}

function byField(issues: readonly z.core.$ZodIssue[] = []): Map<string, string> {
  const problems = new Map<string, string>();
  for (const { path, message } of issues) {
    const [name = '', ...inner] = typeof path[0] === 'number' ? ['', ...path] : path;
    if (!problems.has(String(name))) problems.set(String(name), sentence(inner, message));
  }
  return problems;
}

/** Does nothing where there are none. */
export function refuseFields(problems: ReadonlyMap<string, string>): void {
  if (problems.size === 0) return;
  const error = [...problems].map(([name, problem]) => (name ? `${name}: ${problem}` : problem)).join(' ');
  throw new Refusal(400, 'INVALID_REQUEST', error, {}, { fields: Object.fromEntries(problems) });
}
