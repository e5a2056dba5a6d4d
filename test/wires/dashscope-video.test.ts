import { describe, expect, it } from 'vitest';
import { dashscopeVideo } from '../../wires/dashscope/wan.js';
import { ignored, itFails, type ScriptedReply, script } from '../support/provider-mocks/scripted.js';
import { wireConfig, wireContext } from '../support/wire-call.js';

const prompt = 'a ferry leaves';
const image = { data: Buffer.from('a'), mimeType: 'image/png' };
const url = 'data:image/png;base64,YQ==';
const task = { id: 't1' };
const accepted: ScriptedReply = [200, { output: { task_id: 't1', task_status: 'PENDING' } }];
const state = (output: object, usage?: object): ScriptedReply => [200, { output, usage }];

const render = (model: string, params = {}) =>
  dashscopeVideo.render(wireConfig(), { model, prompt, ...params }, wireContext());
const poll = async () => dashscopeVideo.poll?.(wireConfig(), task, wireContext());

describe('asking DashScope for a video', () => {
  const upright = { resolution: '720p', aspectRatio: '9:16' };
  const media = [{ type: 'first_frame', url }];
  it.each([
    ['wan2.6-t2v', {}, {}, {}, []],
    ['wan2.6-t2v', upright, {}, { size: '720*1280' }, []],
    ['wan2.6-t2v', { aspectRatio: '1:1' }, {}, { size: '1440*1440' }, []],
    ['wanx2.1-t2v-turbo', { aspectRatio: '1:1' }, {}, { size: '960*960' }, []],
    ['wan2.6-i2v', { ...upright, image }, { img_url: url }, { resolution: '720P' }, ignored('aspectRatio')],
    ['wan2.7-t2v', { ...upright, seed: 0 }, {}, { resolution: '720P', ratio: '9:16', seed: 0 }, []],
    ['wan2.7-i2v', { image, providerOptions: { watermark: true } }, { media }, { watermark: true }, []],
    ['wan3.0-video', { ...upright, image }, { media }, { resolution: '720P', ratio: '9:16' }, []],
    ['wan3.0-video', { durationSeconds: 4.6 }, {}, { duration: 5 }, [expect.stringContaining('sent as 5')]],
  ])('speaks the generation of %s (%#)', async (model, params, input, parameters, warnings) => {
    const sent = script(accepted);
    expect(await render(model, params)).toEqual({ task, warnings });
    expect(sent[0]).toMatchObject({
      path: '/api/v1/services/aigc/video-generation/video-synthesis',
      headers: { 'x-dashscope-async': 'enable', authorization: 'Bearer test-key' },
    });
    expect(sent[0]?.body).toEqual({ model, input: { prompt, ...input }, parameters });
  });

  it('sends a key-frame model to its own route', async () => {
    const sent = script(accepted);
    await render('wan2.2-kf2v-flash', { image });
    expect(sent[0]).toMatchObject({
      path: '/api/v1/services/aigc/image2video/video-synthesis',
      body: { input: { first_frame_url: url } },
    });
  });

  itFails(
    () => render('wan2.7-t2v', { image }),
    [['a picture for a text model', 'INVALID_REQUEST', /"i2v"/]],
  );
  itFails(
    () => render('wan2.6-t2v', { aspectRatio: '21:9' }),
    [['a shape that it lacks', 'INVALID_REQUEST', /no size for 1080P 21:9/]],
  );
});

describe('polling DashScope for a video', () => {
  const video_url = 'https://files.test/a.mp4';

  it('waits while the task runs', async () => {
    script(state({ task_status: 'RUNNING', video_url }));
    expect(await poll()).toEqual({ task });
  });

  it.each([{ duration: 5 }, { video_duration: 5 }])(
    'returns the link, and the seconds of %j',
    async (usage) => {
      script(state({ task_status: 'SUCCEEDED', video_url }, usage));
      expect(await poll()).toEqual({ video: { url: video_url }, usage: { seconds: 5 } });
    },
  );

  it.each([
    [
      { task_status: 'FAILED', code: 'DataInspectionFailed' },
      { reason: 'moderation', transient: false },
    ],
    [{ task_status: 'UNKNOWN' }, { code: 'PROVIDER_FAILED', transient: false }],
    [{ task_status: 'SUCCEEDED' }, { code: 'PROVIDER_FAILED', transient: false }],
    [{ task_status: 'SUCCEEDED', video_url: '' }, { transient: true }],
  ])('throws at %j', async (output, error) => {
    script(state(output));
    await expect(poll()).rejects.toMatchObject(error);
  });
});
