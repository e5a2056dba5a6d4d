import { execFile, execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { chownSync, existsSync, mkdtempSync, readdirSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import pg from 'pg';
import { findProgram } from './needs.js';
import { freePorts, startServer } from './server-process.js';

/** Debian keeps the server's programs off PATH, in a folder for each version. */
const DEBIAN_VERSIONS = '/usr/lib/postgresql';

/** The folder that holds `initdb` and `postgres`, if they are installed. */
export function findPostgres(): string | undefined {
  const onPath = findProgram('initdb');
  if (onPath) return dirname(realpathSync(onPath));
  return (existsSync(DEBIAN_VERSIONS) ? readdirSync(DEBIAN_VERSIONS) : [])
    .sort((a, b) => Number(b) - Number(a))
    .map((version) => join(DEBIAN_VERSIONS, version, 'bin'))
    .find((folder) => existsSync(join(folder, 'initdb')));
}

/** The server refuses to run as root. */
export function serverAccount(): { uid: number; gid: number } | undefined {
  if (process.getuid?.() !== 0) return undefined;
  const id = (flag: string) => Number(execFileSync('id', [flag, 'postgres'], { encoding: 'utf8' }));
  return { uid: id('-u'), gid: id('-g') };
}

export interface Postgres {
  url: string;
  /** Ends the server as a crash would, and starts it again with the same data and address. */
  restart(): Promise<void>;
  stop(): Promise<void>;
}

/** A throw-away server on loopback. A benchmark should turn `fsync` on. */
export async function startPostgres({ fsync = false } = {}): Promise<Postgres> {
  const programs = findPostgres();
  if (!programs) throw new Error("PostgreSQL's server programs are not installed.");
  const folder = mkdtempSync(join(tmpdir(), 'mediawire-postgres-'));
  const account = serverAccount();
  if (account) chownSync(folder, account.uid, account.gid);
  const options = { ...account, cwd: folder };

  const setUp = ['-D', folder, '-U', 'postgres', '-A', 'trust', '-E', 'UTF8', '--no-locale', '--no-sync'];
  await promisify(execFile)(join(programs, 'initdb'), setUp, options);
  const [port] = await freePorts(1);
  const settings = Object.entries({
    port,
    listen_addresses: '127.0.0.1',
    unix_socket_directories: '',
    max_connections: 300,
    fsync,
  }).map(([name, value]) => `--${name}=${value}`);
  const start = () =>
    startServer([join(programs, 'postgres'), '-D', folder, ...settings], {
      ...options,
      stopSignal: 'SIGQUIT',
      isReady: (log) => log.includes('ready to accept connections'),
    });

  let stopServer = await start();
  return {
    url: `postgres://postgres@127.0.0.1:${port}/postgres`,
    async restart() {
      await stopServer();
      stopServer = await start();
    },
    async stop() {
      await stopServer();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

/** Runs SQL on a connection of its own, and gives the rows. */
export async function query(url: string, sql: string, values?: unknown[]) {
  const client = new pg.Client(url);
  await client.connect();
  try {
    return (await client.query(sql, values)).rows;
  } finally {
    await client.end();
  }
}

/** A new, empty database on the server at `serverUrl`. */
export async function createDatabase(serverUrl: string): Promise<{ url: string; drop(): Promise<void> }> {
  const name = `mediawire_${randomUUID().replaceAll('-', '')}`;
  await query(serverUrl, `CREATE DATABASE ${name}`);
  const url = new URL(serverUrl);
  url.pathname = name;
  return { url: url.href, drop: async () => void (await query(serverUrl, `DROP DATABASE ${name} (FORCE)`)) };
}
