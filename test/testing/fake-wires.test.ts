import { buffer } from 'node:stream/consumers';
import { MediaError, type Progress } from 'mediawire/sdk';
import { createFakeWires, createTestHost, samplePng, type TestHost } from 'mediawire/testing';
import { beforeEach, describe, expect, it, onTestFinished } from 'vitest';
import { serve } from '../support/serve.js';
import { wireConfig, wireContext } from '../support/wire-call.js';

const [prompt, text] = ['a harbour', 'The tide is out.'];
let host: TestHost;

beforeEach(async () => {
  host = await createTestHost();
  return host.close;
});

describe('fake wires', () => {
  it('give a different file each time, and record what they were asked', async () => {
    const first = await host.ctx.images.generate({ prompt, n: 2, seed: 7 });
    const second = await host.ctx.images.generate({ prompt, take: 2 });
    expect(new Set([...first.refs, ...second.refs].map(({ id }) => id)).size).toBe(3);
    expect(host.fakes.image.calls).toMatchObject([
      { prompt, n: 2, seed: 7 },
      { prompt, n: 1 },
    ]);
  });

  it('fail as often as planned, and then give the planned reply', async () => {
    host.fakes.music.fail('submit', new MediaError('PROVIDER_REFUSED', 'No.'), 2);
    host.fakes.music.reply({ warnings: ['Quiet.'], usage: { cost: 3 } });
    const compose = () => host.ctx.music.generate({ prompt });
    await expect(compose()).rejects.toMatchObject({ code: 'PROVIDER_REFUSED' });
    await expect(compose()).rejects.toMatchObject({ code: 'PROVIDER_REFUSED' });
    expect(await compose()).toMatchObject({ warnings: ['Quiet.'], usage: { cost: 3 } });
  });

  it('report the percentages of a task, whose polls can fail', async () => {
    host.fakes.image.reply({ polls: [20, 70] });
    host.fakes.image.fail('poll', new MediaError('RATE_LIMITED', 'Later.'));
    const heard: Progress[] = [];
    const { refs } = await host.ctx.images.generate({ prompt, n: 2, onProgress: (step) => heard.push(step) });
    expect(heard.flatMap(({ percent }) => percent ?? [])).toEqual([20, 70]);
    expect([refs.length, host.fakes.image.polls, host.submits.total]).toEqual([2, 4, 1]);
  });

  it('return fewer pictures, or a given transcript', async () => {
    host.fakes.image.reply({ images: 1 });
    host.fakes.transcription.reply({ text });
    expect((await host.ctx.images.generate({ prompt, n: 3 })).refs).toHaveLength(1);
    const [audio] = (await host.ctx.music.generate({ prompt })).refs;
    expect(await host.ctx.speech.transcribe({ audio })).toMatchObject({ text });
  });

  it('return links', async () => {
    const { url } = await serve((_, response) => response.end(samplePng('linked')));
    const { ctx, fakes, close } = await createTestHost({ network: { allowOrigins: [url] } });
    onTestFinished(close);
    fakes.image.reply({ links: [`${url}/a.png`] });
    const { refs } = await ctx.images.generate({ prompt });
    expect(await ctx.media.get(refs[0])).toEqual(samplePng('linked'));
  });

  it('stream the first chunk while the second is held', async () => {
    const chunk = host.fakes.speech.hold('chunk');
    const { audio, result } = await host.ctx.speech.stream({ text });
    await chunk.reached;
    expect(await host.ctx.media.list()).toEqual([]);
    chunk.release();
    const [heard, { refs }] = await Promise.all([buffer(audio), result]);
    expect(heard.length).toBe(refs[0]?.size);
  });

  it('cut a stream, which never becomes a hit', async () => {
    host.fakes.speech.reply({ chunks: 10, cutAfter: 5 });
    const { result } = await host.ctx.speech.stream({ text });
    await expect(result).rejects.toMatchObject({ code: 'OUTCOME_UNKNOWN' });
    expect(await host.ctx.speech.generate({ text })).toMatchObject({ cached: false });
  });

  it('stop waiting when their signal fires', async () => {
    const { music } = createFakeWires();
    const submit = music.hold('submit');
    const deadline = new AbortController();
    const call = music.compose(
      wireConfig({ signal: deadline.signal }),
      { model: 'm', prompt },
      wireContext(),
    );
    await submit.reached;
    deadline.abort(new Error('Too late.'));
    await expect(call).rejects.toThrow('Too late.');
  });
});
