import { chownSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { serverAccount } from './postgres.js';
import { freePorts, startServer } from './server-process.js';
import { tempFolder } from './temp-folder.js';

/** A PgBouncer in transaction mode before the database at `url`, until the test ends. Gives its own URL. */
export async function startPgBouncer(url: string, tls?: { key: string; cert: string }) {
  const { hostname, port, username, password } = new URL(url);
  const [listenPort] = await freePorts(1);
  const settings = join(tempFolder(), 'pgbouncer.ini');
  const folder = dirname(settings);
  const account = serverAccount();
  if (account) chownSync(folder, account.uid, account.gid);
  writeFileSync(join(folder, 'users.txt'), `"${username}" "${password}"\n`);
  for (const [name, pem] of Object.entries(tls ?? {})) writeFileSync(join(folder, name), pem);
  writeFileSync(
    settings,
    `[databases]
* = host=${hostname} port=${port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = ${listenPort}
unix_socket_dir =
auth_type = trust
auth_file = users.txt
pool_mode = transaction
default_pool_size = 3
server_reset_query = DISCARD ALL
server_reset_query_always = 1
${tls ? 'client_tls_sslmode = require\nclient_tls_key_file = key\nclient_tls_cert_file = cert' : ''}
`,
  );
  const isReady = (log: string) => log.includes('process up');
  onTestFinished(
    await startServer(['pgbouncer', settings], { ...account, cwd: folder, stopSignal: 'SIGKILL', isReady }),
  );
  const pooled = new URL(url);
  pooled.host = `127.0.0.1:${listenPort}`;
  return pooled.href;
}
