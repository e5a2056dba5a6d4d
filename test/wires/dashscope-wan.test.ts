import type { ImageParams } from 'mediawire/sdk';
import nock from 'nock';
import { afterEach, describe, expect, it } from 'vitest';
import { dashscopeWan } from '../../wires/dashscope/wan.js';
import { wireConfig, wireContext } from '../support/wire-call.js';

nock.disableNetConnect();
afterEach(() => nock.cleanAll());

const ORIGIN = 'https://provider.test';
const OLD = '/api/v1/services/aigc/text2image/image-synthesis';
const NEW = '/api/v1/services/aigc/image-generation/generation';
const url = 'https://files.test/a.png';
const task = { id: 't1' };
const accepted = { output: { task_id: task.id, task_status: 'PENDING' } };
const choices = [{ message: { content: [{ text: 'Here it is.' }, { image: url }] } }];
const messages = [{ role: 'user', content: [{ text: 'a harbour' }] }];

const provider = () => nock(ORIGIN, { reqheaders: { authorization: 'Bearer test-key' } });
const submit = (params: Partial<ImageParams> = {}, baseUrl = ORIGIN) =>
  dashscopeWan.generate(
    wireConfig({ baseUrl }),
    { model: 'wan2.7-image', prompt: 'a harbour', n: 1, ...params },
    wireContext(),
  );
async function poll(output: object) {
  provider().get('/api/v1/tasks/t1').reply(200, { output });
  return dashscopeWan.poll?.(wireConfig(), task, wireContext());
}

describe('submitting', () => {
  const parameters = { n: 1, seed: 0, size: '1024*768' };
  const negative = { negative_prompt: 'fog' };
  it.each([
    ['wanx2.1-t2i-turbo', OLD, { input: { prompt: 'a harbour', ...negative }, parameters }, 0],
    ['wan2.5-t2i-preview', OLD, { input: { prompt: 'a harbour', ...negative }, parameters }, 0],
    ['wan2.6-t2i', NEW, { input: { messages }, parameters: { ...parameters, ...negative } }, 0],
    ['wan2.7-image', NEW, { input: { messages }, parameters }, 1],
  ])('speaks the generation of %s', async (model, path, body, warnings) => {
    provider()
      .post(path, { model, ...body })
      .matchHeader('x-dashscope-async', 'enable')
      .reply(200, accepted);
    const result = await submit({ model, seed: 0, size: '1024x768', negativePrompt: 'fog' });
    expect(result).toMatchObject({ task, warnings: { length: warnings } });
  });

  it.each(['/api', '/api/v1', '/compatible-mode/v1'])('accepts a base URL that ends in %s', async (path) => {
    provider().post(NEW).reply(200, accepted);
    expect(await submit({}, ORIGIN + path)).toMatchObject({ task });
  });

  it('puts extra fields in their tables, and always its own n', async () => {
    const parameters = { n: 1, watermark: true, prompt_extend: false };
    provider()
      .post(NEW, { model: 'wan2.7-image', input: { messages, ref: 'r' }, parameters })
      .reply(200, accepted);
    const providerRequestMetadata = {
      n: 4,
      input: { ref: 'r' },
      parameters: { watermark: false, prompt_extend: false },
    };
    const result = await submit({
      size: 'auto',
      providerRequestMetadata,
      providerOptions: { watermark: true },
    });
    expect(result).toEqual({ task, warnings: [] });
  });

  it('warns of what the model will pass over', async () => {
    provider().post(OLD).reply(200, accepted);
    const { warnings } = await submit({
      model: 'wan2.2-t2i-flash',
      prompt: '港'.repeat(500),
      quality: 'high',
    });
    expect(warnings).toEqual([expect.stringContaining('"quality"')]);
  });

  it('refuses a prompt whose end the model would drop', async () => {
    await expect(submit({ model: 'wan2.2-t2i-flash', prompt: '港'.repeat(501) })).rejects.toMatchObject({
      code: 'INVALID_REQUEST',
      message: expect.stringContaining('first 500'),
    });
  });

  it('returns pictures at once from the synchronous endpoint', async () => {
    nock(ORIGIN, { badheaders: ['x-dashscope-async'] })
      .post('/api/v1/services/aigc/multimodal-generation/generation', (body) => !body.parameters.endpoint)
      .reply(200, { output: { choices } });
    const result = await submit({ providerRequestMetadata: { endpoint: 'multimodal-generation' } });
    expect(result).toMatchObject({ images: [{ kind: 'url', url }] });
  });

  const error = (code: string) => ({ code, message: 'In its own words.' });
  it.each([
    ['moderation', 400, error('DataInspectionFailed'), 'PROVIDER_REFUSED', /own words/],
    ['no credit', 400, error('Arrearage'), 'PROVIDER_REFUSED', /no credit/],
    ['throttling', 429, error('Throttling.RateQuota'), 'RATE_LIMITED', /own words/],
    ['an error with status 200', 200, error('InternalError'), 'PROVIDER_FAILED', /own words/],
    ['a page with status 200', 200, '<h1>Sign in</h1>', 'PROVIDER_FAILED', /Sign in/],
  ])('reports %s', async (_, status, body, code, message) => {
    provider().post(NEW).reply(status, body);
    await expect(submit()).rejects.toMatchObject({ code, message: expect.stringMatching(message) });
  });
});

describe('polling', () => {
  it.each([
    [{ task_status: 'PENDING' }, undefined],
    [{ task_status: 'RUNNING', results: [{ url: '' }] }, undefined],
    [{ task_status: 'RUNNING', results: [{ url }], task_metrics: { TOTAL: 4, SUCCEEDED: 1 } }, 25],
    [{ task_status: 'SUSPENDED', choices, task_metrics: { TOTAL: 0, SUCCEEDED: 0 } }, undefined],
  ])('keeps waiting at %j', async (output, percent) => {
    expect(await poll(output)).toEqual({ task, percent });
  });

  const spoiled = { code: 'DataInspectionFailed', message: 'Not allowed.' };
  it.each([
    [{ results: [{ url }] }, []],
    [{ choices }, []],
    [{ results: [spoiled, { url }] }, [expect.stringContaining('Not allowed (DataInspectionFailed)')]],
  ])('returns the links of %j', async (output, warnings) => {
    const result = await poll({ task_status: 'SUCCEEDED', ...output });
    expect(result).toEqual({ images: [{ kind: 'url', url }], usage: { images: 1 }, warnings });
  });

  it.each([
    [{ task_status: 'FAILED', ...spoiled }, 'PROVIDER_REFUSED', false, /Not allowed/],
    [{ task_status: 'FAILED', code: 'InternalError', message: 'Oops.' }, 'PROVIDER_FAILED', false, /Oops/],
    [{ task_status: 'CANCELED' }, 'PROVIDER_FAILED', false, /CANCELED/],
    [{ task_status: 'UNKNOWN' }, 'PROVIDER_FAILED', false, /24 hours/],
    [{ task_status: 'SUCCEEDED', results: [] }, 'PROVIDER_FAILED', false, /no picture/],
    [{ task_status: 'SUCCEEDED', results: [spoiled] }, 'PROVIDER_REFUSED', false, /Not allowed/],
    [{ task_status: 'SUCCEEDED', results: [{ url: '' }] }, 'PROVIDER_FAILED', true, /no picture/],
    [{ task_status: 'DREAMING' }, 'PROVIDER_FAILED', true, /task_status/],
  ])('throws at %j', async (output, code, transient, message) => {
    await expect(poll(output)).rejects.toMatchObject({
      code,
      transient,
      message: expect.stringMatching(message),
    });
  });
});
