/*
 * SQL is written once, as generators that yield statements. SQLite runs one to its end without ever
 * awaiting, so nobody else's statement can land inside our transaction on a shared connection.
 * PostgreSQL awaits between the steps.
 */

export type SqlValue = string | number | null | Uint8Array;

/** A statement or a piece of one, with the values of its `?` marks. */
export interface Fragment {
  sql: string;
  values: SqlValue[];
}

export type Step = Fragment | { together: readonly Fragment[] } | { effect(): unknown };

export type Steps<T> = Generator<Step, T, unknown>;

/** Runs a statement, and gives the rows that it returns. In plain text, values are marked `?`. */
export function* rows<Row = unknown>(statement: string | Fragment, ...values: SqlValue[]): Steps<Row[]> {
  return (yield typeof statement === 'string' ? { sql: statement, values } : statement) as Row[];
}

export function* firstRow<Row = unknown>(
  statement: string | Fragment,
  ...values: SqlValue[]
): Steps<Row | undefined> {
  return (yield* rows<Row>(statement, ...values))[0];
}

export function* each(statements: readonly string[]): Steps<void> {
  for (const statement of statements) yield* rows(statement);
}

const ROWS_PER_INSERT = 100;

/** Inserts any number of rows, but for those that are there already. `into` is a table with its columns. */
export function* insertRows(into: string, entries: readonly SqlValue[][]): Steps<void> {
  for (let at = 0; at < entries.length; at += ROWS_PER_INSERT) {
    const batch = entries.slice(at, at + ROWS_PER_INSERT);
    const marks = batch.map((entry) => `(${entry.map(() => '?').join(', ')})`).join(', ');
    yield* rows(`INSERT INTO ${into} VALUES ${marks} ON CONFLICT DO NOTHING`, ...batch.flat());
  }
}

/**
 * Runs writes that neither read each other's rows nor touch the same one, and gives the rows of the last. PostgreSQL
 * takes them as one statement, which saves a round trip for each.
 */
export function* together<Row = unknown>(...writes: Steps<unknown>[]): Steps<Row[]> {
  const statements: Fragment[] = [];
  for (const write of writes) {
    for (let next = write.next(); !next.done; next = write.next([])) statements.push(next.value as Fragment);
  }
  return statements.length === 0 ? [] : ((yield { together: statements }) as Row[]);
}

/** Does something outside the database while the transaction's locks are held. */
export function* effect<T>(work: () => T | Promise<T>): Steps<T> {
  return (yield { effect: work }) as T;
}

/** All that differs between the two databases' SQL. */
export interface Dialect {
  name: 'sqlite' | 'postgres';
  /** The database's own time, in milliseconds since 1970. */
  now: string;
  /** A primary key that counts up. */
  serial: string;
  blob: string;
  /** Declares a table whose rows need not survive a crash. */
  scratchTable: string;
  /** Ends a `SELECT` whose rows must not change until the transaction does. */
  holdRows: string;
  /** Gives a row if the table named by its value exists. */
  findTable: string;
  /** Selects the `id` of each file in an attempt's `result`. */
  resultFiles: string;
  /** Takes locks that last to the end of the transaction. */
  lock(names: readonly string[]): Steps<void>;
}

export interface WriteOptions {
  /** The write must survive a power cut, not only a crash of the process. */
  durable?: boolean;
  /** The write renews a lease or saves a paid result, so it must never wait behind other work for a connection. */
  urgent?: boolean;
  /** It moves a file's bytes, so it may use only a few of the connections. */
  bulk?: boolean;
}

export interface Database {
  dialect: Dialect;
  /** Runs statements that each stand alone. */
  run<T>(steps: Steps<T>, options?: WriteOptions): Promise<T>;
  /** Runs statements all or nothing. */
  transaction<T>(steps: Steps<T>, options?: WriteOptions): Promise<T>;
  /** Whether someone else has a transaction open on the connection that we use. */
  insideForeignTransaction(): boolean;
  close(): Promise<void>;
}

/** Short ways to use a database. All but `atomic` run one statement by itself. */
interface Queries {
  all<Row>(query: Fragment, options?: WriteOptions): Promise<Row[]>;
  first<Row>(query: Fragment): Promise<Row | undefined>;
  givesRow(query: Fragment): Promise<boolean>;
  /** Makes a function that runs the steps as one transaction. */
  atomic<Args extends unknown[], T>(
    steps: (...args: Args) => Steps<T>,
    options?: WriteOptions,
  ): (...args: Args) => Promise<T>;
}

export function queriesOn(database: Database): Queries {
  return {
    all: (query, options) => database.run(rows(query), options),
    first: (query) => database.run(firstRow(query)),
    givesRow: async (query) => (await database.run(firstRow(query))) !== undefined,
    atomic:
      (steps, options) =>
      (...args) =>
        database.transaction(steps(...args), options),
  };
}

export function toJson(value: unknown): string | null {
  return value === undefined || value === null ? null : JSON.stringify(value);
}

export function fromJson<T>(text: string | null): T | null {
  return text === null ? null : (JSON.parse(text) as T);
}

/** A row whose NULL columns have become absent fields. */
export function withoutNulls<Row extends object>(row: Row): Row {
  return Object.fromEntries(Object.entries(row).filter(([, value]) => value !== null)) as Row;
}

/** `AND`-ed conditions, and their values, for the entries whose value is given. */
export function conditions(tests: Record<string, SqlValue | undefined>): Fragment {
  const given = Object.entries(tests).filter((test): test is [string, SqlValue] => test[1] !== undefined);
  return {
    sql: given.map(([test]) => `${test} ?`).join(' AND ') || '1 = 1',
    values: given.map(([, value]) => value),
  };
}

/** An `IN` list, padded to a power of two so that few different statements are ever prepared. */
export function inList(values: readonly string[]): Fragment {
  const length = 2 ** Math.ceil(Math.log2(Math.max(values.length, 1)));
  const padded = Array.from({ length }, (_, index) => values[index] ?? '');
  return { sql: `IN (${padded.map(() => '?').join(', ')})`, values: padded };
}

function isFragment(part: Fragment | SqlValue): part is Fragment {
  return typeof part === 'object' && part !== null && 'sql' in part;
}

/** Composes a statement from pieces. Whatever is not itself a fragment is sent as a value, never as SQL. */
export function sql(texts: TemplateStringsArray, ...parts: (Fragment | SqlValue)[]): Fragment {
  const fragments = parts.map((part) => (isFragment(part) ? part : { sql: '?', values: [part] }));
  return {
    sql: texts.map((text, index) => text + (fragments[index]?.sql ?? '')).join(''),
    values: fragments.flatMap(({ values }) => values),
  };
}

/** Our own SQL as a piece of a statement. Never give it a user's text. */
export function raw(text: string): Fragment {
  return { sql: text, values: [] };
}

export function allOf(tests: readonly Fragment[]): Fragment {
  return tests.reduce((all, test) => sql`${all} AND ${test}`, sql`TRUE`);
}

/** A table whose column `key` holds the items. The keys of a JSON object read alike on both databases. */
export function tableOf(items: readonly (string | number)[]): Fragment {
  return sql`json_each(${`{${items.map((item) => `${JSON.stringify(`${item}`)}:0`).join()}}`})`;
}

/** An `IN` list of any length, as one value. */
export function among(items: readonly string[]): Fragment {
  return sql`IN (SELECT key FROM ${tableOf(items)})`;
}
