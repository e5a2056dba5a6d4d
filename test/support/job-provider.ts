import { randomUUID } from 'node:crypto';
import { type ImageWire, MediaError, providerApi, readJson, z } from 'mediawire/sdk';
import { samplePng } from '../../runtime/testing/sample-media.js';
import { serve } from './serve.js';

/**
 * A provider whose jobs belong to an account, and whose links work once. A key is `<account>-<anything>`.
 * `fail` holds the statuses with which the next polls, or the next downloads of a file, are answered.
 */
export async function startJobProvider() {
  const jobs = new Map<string, { account: string; n: number }>();
  const usedLinks = new Set<string>();
  const provider = { url: '', charges: 0, isWorking: false, fail: {} as Record<string, number[]> };

  const { url } = await serve(async (request, response) => {
    const answer = (status: number, body: object) =>
      response.writeHead(status).end(body instanceof Uint8Array ? body : JSON.stringify(body));
    const { pathname, searchParams } = new URL(request.url, url);
    const [, route, id, index] = pathname.split('/');
    const key = request.headers.authorization?.slice('Bearer '.length) ?? searchParams.get('key') ?? '';
    const [account] = key.split('-');
    if (request.method === 'POST') {
      const { n } = JSON.parse(Buffer.concat(await request.toArray()).toString());
      const id = randomUUID();
      jobs.set(id, { account, n });
      provider.charges++;
      return answer(200, { id });
    }
    const status = provider.fail[route === 'jobs' ? 'poll' : `file ${index}`]?.shift();
    if (status) return response.writeHead(status, { 'retry-after': '3600' }).end('{}');
    const job = jobs.get(id);
    if (job?.account !== account || usedLinks.has(pathname)) return answer(404, { message: 'Not found' });
    if (route === 'files') {
      usedLinks.add(pathname);
      return answer(200, samplePng(pathname));
    }
    const links = Array.from({ length: job.n }, (_, at) => `${url}/files/${id}/${at}?key=${key}`);
    return answer(200, provider.isWorking ? {} : { links });
  });
  return Object.assign(provider, { url });
}

const jobSchema = z.object({ id: z.string().optional(), links: z.array(z.string()).optional() });

/** Returns a task, as a wire should. */
export const taskWire: ImageWire<string> = {
  id: 'task',
  async generate(config, { n }, context) {
    const { id } = await readJson(await providerApi(config, context).post('/jobs', { n }), jobSchema);
    return { task: id, retryAfterMs: 0 };
  },
  async poll(config, id, context) {
    const { links } = await readJson(await providerApi(config, context).get(`/jobs/${id}`), jobSchema);
    return links ? { images: links.map((url) => ({ kind: 'url', url })) } : { task: id, retryAfterMs: 10 };
  },
};

/** Polls inside its own method. */
export const selfPollingWire: ImageWire = {
  id: 'self-polling',
  async generate(config, params, context) {
    const { task } = (await taskWire.generate(config, params, context)) as { task: string };
    const reply = await taskWire.poll(config, task, context);
    if ('task' in reply) throw new MediaError('PROVIDER_FAILED', 'It is still working.');
    return reply;
  },
};
