import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { AwsClient } from 'aws4fetch';
import type { S3Options } from 'mediawire';
import { afterAll, beforeAll } from 'vitest';
import { hasPostgres, postgres, type TestDatabase } from './backends.js';
import { needs } from './needs.js';
import { freePorts, startServer } from './server-process.js';

const SERVICES = ['s3', 'master', 'volume', 'filer'];

export interface S3Server {
  /** For a bucket that exists. Add a prefix for each database. */
  options: S3Options;
  /** A signed request for a key in the bucket, past the store. */
  request(key: string, init?: RequestInit): Promise<Response>;
  stop(): Promise<void>;
}

/** For `describe.runIf`: whether PostgreSQL with S3 can be tested here. */
export const hasS3 = () => hasPostgres && needs('weed');

/** A throw-away SeaweedFS on loopback. It takes seconds to start, so share one within a test file. */
export async function startS3(): Promise<S3Server> {
  const folder = mkdtempSync(join(tmpdir(), 'mediawire-s3-'));
  const keys = { accessKeyId: `id-${randomUUID()}`, secretAccessKey: `secret-${randomUUID()}` };
  const credentials = [{ accessKey: keys.accessKeyId, secretKey: keys.secretAccessKey }];
  const identities = [{ name: 'test', credentials, actions: ['Admin', 'Read', 'Write', 'List'] }];
  writeFileSync(join(folder, 's3.json'), JSON.stringify({ identities }));

  const ports = await freePorts(2 * SERVICES.length);
  const options = { endpoint: `http://127.0.0.1:${ports[0]}`, bucket: 'media', ...keys };
  const client = new AwsClient({ ...keys, service: 's3', retries: 0 });
  const request = (key: string, init?: RequestInit) => client.fetch(`${options.endpoint}/media/${key}`, init);
  const put = (key: string, body?: string) =>
    request(key, { method: 'PUT', body }).then(
      (reply) => reply.text().then(() => reply.ok),
      () => false,
    );

  const stopServer = await startServer(
    [
      'weed',
      `-logdir=${folder}`,
      'server',
      `-dir=${folder}`,
      ...['-ip=127.0.0.1', '-ip.bind=127.0.0.1', '-master.telemetry=false', '-master.peers=none'],
      ...['-master.volumeSizeLimitMB=64', '-volume.max=32', '-volume.preStopSeconds=0'],
      ...['-s3', '-s3.config=s3.json', '-s3.port.iceberg=0'],
      ...['-s3.localSocket=s3.sock', '-filer.localSocket=filer.sock'],
      ...SERVICES.flatMap((name, index) => [
        `-${name}.port=${ports[2 * index]}`,
        `-${name}.port.grpc=${ports[2 * index + 1]}`,
      ]),
    ],
    {
      cwd: folder,
      stopSignal: 'SIGKILL',
      // One of the first uploads stalls while volumes are made, which should not happen inside a test.
      async isReady() {
        await put('');
        return (await put('warm-up/1', 'one')) && put('warm-up/2', 'two');
      },
    },
  );
  return {
    options,
    request,
    async stop() {
      await stopServer();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

export interface S3TestDatabase extends TestDatabase {
  s3: S3Options;
  /** A signed request for a key below this database's prefix. */
  request: S3Server['request'];
}

/** One more backend, whose server lives as long as the enclosing `describe.runIf(hasS3())`. */
export function postgresWithS3() {
  let server: S3Server;
  beforeAll(async () => {
    server = await startS3();
  });
  afterAll(() => server?.stop());
  return {
    name: 'postgres with S3',
    async create(): Promise<S3TestDatabase> {
      const { location, open } = await postgres.create();
      const s3 = { ...server.options, prefix: randomUUID() };
      return {
        location,
        s3,
        open: (options) => open({ s3, ...options }),
        request: (key, init) => server.request(`${s3.prefix}/${key}`, init),
      };
    },
  };
}
