import type { Metadata } from '../../../sdk/index.js';
import { isPlainObject } from '../../../sdk/provider-api.js';
import { nearest, suggest } from './near-miss.js';
import { BUDGET_FIELDS, createReport, OWN_TABLE_FIELDS, type Report, readClosedTable } from './settings.js';
import type { Budget, ConfigProblem } from './slot.js';
import { kindNamed } from './slot-kind.js';
import { type Env, expandVariables } from './variables.js';

export interface Outline {
  /** The tables under `[covel]`, text models' too. */
  tables: [name: string, table: Metadata][];
  plugins: string[];
  /** As written. They are checked once the slots are known. */
  budgets: unknown;
  problems: ConfigProblem[];
}

const SECTIONS = ['covel', 'mediawire'];

const MISPLACED_BUDGET = 'is misplaced. Start each budget with [[mediawire.budgets]].';

function isBudgetKey(key: string): boolean {
  return nearest(key, ['budgets', 'budget']) !== undefined;
}

/** Whether a problem may have cost the file one of its budgets. */
export function concernsBudgets({ key = '' }: ConfigProblem, document: Metadata): boolean {
  const steps = key.split('.');
  return [...steps, ...Object.keys(steps.length === 1 ? Object(document[key]) : {})].some(isBudgetKey);
}

/** Reads the file around the slots. Other programs share it, so only what looks meant for us is reported. */
export function readOutline(document: Metadata, env: Env): Outline {
  const report = createReport();
  for (const key of Object.keys(document)) {
    if (!SECTIONS.includes(key)) reportMisplaced(key, report);
  }

  function section(name: string): Metadata {
    const value = document[name] ?? {};
    if (isPlainObject(value)) return value;
    report.error(name, 'must be a table. Write its header in single brackets.');
    return {};
  }

  const tables: Outline['tables'] = [];
  for (const [name, table] of Object.entries(section('covel'))) {
    if (isBudgetKey(name) && !('model' in Object(table))) report.error(`covel.${name}`, MISPLACED_BUDGET);
    else if (isPlainObject(table)) tables.push([name, table]);
    else report.error(`covel.${name}`, 'is not a slot. Start each slot with a header such as [covel.image].');
  }

  const own = expandVariables({ mediawire: section('mediawire') }, env, report).mediawire as Metadata;
  const { plugins = [], budgets } = readClosedTable('mediawire', own, OWN_TABLE_FIELDS, report);
  return { tables, plugins, budgets, problems: report.problems };
}

function reportMisplaced(key: string, report: Report): void {
  const section = nearest(key, SECTIONS);
  const kind = kindNamed(key.replace(/^covel[._-]/i, ''));
  if (section) report.error(key, `is not a known table. Did you mean "${section}"?`);
  else if (kind) report.error(key, `is outside [covel], so it is not a slot. Write [covel.${kind}].`);
  else if (isBudgetKey(key)) report.error(key, MISPLACED_BUDGET);
  else if (key === 'plugins') report.error(key, 'is misplaced. Put it under a [mediawire] header.');
  else if (key === 'provider')
    report.error(key, 'is outside any slot. Put a header such as [covel.image] above it.');
}

/** Reads `[[mediawire.budgets]]`. One table in single brackets is taken for a list of one. */
export function readBudgets(written: unknown, slotNames: readonly string[], report: Report): Budget[] {
  return [written ?? []].flat().flatMap((table: unknown, index): Budget[] => {
    const name = `mediawire.budgets.${index + 1}`;
    if (!isPlainObject(table)) {
      report.error(name, 'must be a table. Start each budget with [[mediawire.budgets]].');
      return [];
    }
    // A misspelt `limit` is reported as such, and not also as missing.
    const hasLimit = Object.keys(table).some((key) => nearest(key, ['limit']));
    if (!hasLimit) report.error(`${name}.limit`, 'is missing. Add one, such as limit = 5.00.');
    const { limit, ...rest } = readClosedTable(name, table, BUDGET_FIELDS, report);
    for (const slot of rest.slots?.filter((one) => !slotNames.includes(one)) ?? []) {
      const remedy = suggest(slot, slotNames, `The slots are: ${slotNames.join(', ')}.`);
      report.error(`${name}.slots`, `names "${slot}", which is not a media slot. ${remedy}`);
    }
    return limit === undefined ? [] : [{ limit, ...rest }];
  });
}
