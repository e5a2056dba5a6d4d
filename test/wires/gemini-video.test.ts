import { describe, expect, it } from 'vitest';
import { geminiVideo } from '../../wires/google/interactions.js';
import { itFails, type ScriptedReply, script } from '../support/provider-mocks/scripted.js';
import { wireConfig, wireContext } from '../support/wire-call.js';

const model = 'gemini-omni-1.2-flash';
const film = (params = {}) =>
  geminiVideo.render(wireConfig(), { model, prompt: 'waves', ...params }, wireContext());
const poll = async (task: object) => geminiVideo.poll?.(wireConfig(), task, wireContext());

const running = { interactionId: 'i1' };
const interaction = (status: string, content: object[] = [], more = {}): ScriptedReply => [
  200,
  { id: 'i1', status, steps: [{ type: 'model_output', content }], ...more },
];

describe('gemini-video', () => {
  it('starts a background job with only what was asked for', async () => {
    const sent = script(interaction('queued'));
    expect(await film({ resolution: '4K' })).toEqual({ task: running });
    expect(sent[0]?.body).toEqual({
      model,
      input: 'waves',
      background: true,
      response_format: { type: 'video', delivery: 'uri', resolution: '4k' },
    });
  });

  it("keeps only the file's id, and links to it at the slot's address with no key", async () => {
    const uri = 'https://elsewhere.test/v1beta/files/f1:download?alt=media&key=test-key';
    const counted = { usage: { total_input_tokens: 7, total_output_tokens: 100, total_thought_tokens: 20 } };
    script(
      interaction('completed', [{ type: 'video', uri }], counted),
      [200, { state: 'PROCESSING' }],
      [200, { state: 'ACTIVE' }],
    );
    const usage = { inputTokens: 7, outputTokens: 120, textOutputTokens: 20 };
    const task = { fileId: 'f1', usage };
    expect([await poll(running), await poll(task), await poll(task)]).toEqual([
      { task },
      { task },
      { video: { url: 'https://provider.test/v1beta/files/f1:download?alt=media' }, usage },
    ]);
  });

  it('takes a video that comes inside the reply', async () => {
    script(interaction('completed', [{ type: 'video', mime_type: 'video/mp4', data: btoa('film') }]));
    expect(await poll(running)).toEqual({ video: { data: Buffer.from('film'), mimeType: 'video/mp4' } });
  });

  it('keeps waiting on a status that it does not know', async () => {
    script(interaction('upscaling'));
    expect(await poll(running)).toEqual({ task: running });
  });

  itFails(
    () => poll(running),
    [
      ['a cancelled job', 'PROVIDER_FAILED', /cancelled/, interaction('cancelled')],
      [
        'words for a video',
        'PROVIDER_FAILED',
        /Sorry/,
        interaction('completed', [{ type: 'text', text: 'Sorry' }]),
      ],
      [
        'a file out of reach',
        'PROVIDER_FAILED',
        /Files API/,
        interaction('completed', [{ type: 'video', uri: 'gs://b/o' }]),
      ],
    ],
  );
  itFails(
    () => poll({ fileId: 'f1' }),
    [
      [
        'a failed file',
        'PROVIDER_FAILED',
        /Corrupt/,
        [200, { state: 'FAILED', error: { message: 'Corrupt' } }],
      ],
    ],
  );
});
