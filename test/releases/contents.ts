import { createRuntime, type RuntimeOptions, type Session } from 'mediawire';
import type { MediaStore, MusicWire } from 'mediawire/sdk';
import { sampleVideo, sampleWav } from 'mediawire/testing';

export const TASK = { job: 'slow-1' };

/** Finishes a job only when told to, so that a store can be left with one that is paid for and not collected. */
export function harp({ finishes }: { finishes: boolean }) {
  const audio = { data: sampleWav(3), mimeType: 'audio/wav' };
  const heard = { submits: 0, tasks: [] as unknown[] };
  const wire: MusicWire = {
    id: 'harp',
    async compose(_, { prompt }) {
      heard.submits++;
      return prompt === 'slow' ? { task: TASK } : { audio };
    },
    async poll(_, task) {
      heard.tasks.push(task);
      return finishes ? { audio } : { task };
    },
  };
  return { wire, heard };
}

export function runtimeOn(store: MediaStore, toml: string, music: MusicWire, options: RuntimeOptions) {
  function setup(host) {
    host.registerWires({
      music: [music],
      sound: [
        {
          id: 'bell',
          supports: ['loop'],
          compose: async () => ({ audio: { data: sampleWav(4), mimeType: 'audio/wav' } }),
        },
      ],
      video: [
        {
          id: 'reel',
          supports: ['image'],
          render: async () => ({ video: { data: sampleVideo(5), mimeType: 'video/mp4' } }),
        },
      ],
    });
    host.registerAction('cover', {
      run(ctx, { prompt }) {
        ctx.emit('title', prompt);
        return ctx.images.generate({ prompt });
      },
    });
  }
  return createRuntime({
    store,
    config: { toml },
    env: {},
    tier: 'demo',
    plugins: [{ id: 'tales', setup }],
    ...options,
  });
}

/** One request of each shape that promptHash knows. A later release may add to these, and never change one. */
export async function requests(session: Session) {
  const { images, speech, music } = session.context('tales');
  const picture = await images.generate({ prompt: 'a harbour at dusk', metadata: { kind: 'scene' } });
  const voice = await speech.generate({ text: 'Ahoy, café!', voice: 'alloy', format: 'wav', speed: 1.25 });
  return {
    picture,
    voice,
    take: await images.generate({ prompt: 'a harbour at dusk', take: 2 }),
    options: await images.generate({ prompt: 'a gull', size: '1024x1024', providerOptions: { user: 'u' } }),
    splitBatch: await images.generate({ prompt: 'boats', n: 3 }),
    edit: await images.generate({ prompt: 'at dawn', references: picture.refs, mask: picture.refs[0] }),
    shared: await images.generate({ prompt: 'a lamp', presetId: 'wan', seed: 5 }),
    splitText: await speech.generate({ text: 'The boats come home.\n\nThe lamps are lit.', format: 'wav' }),
    theme: await music.generate({ prompt: 'calm', durationSeconds: 2 }),
    transcript: await speech.transcribe({ audio: voice.refs[0], language: 'en' }),
  };
}

/** The shapes that 0.2.0 added. */
export async function laterRequests(session: Session) {
  const { images, speech, sounds, video } = session.context('tales');
  const [image] = (await images.generate({ prompt: 'a harbour at dusk' })).refs;
  const script = [
    { text: 'Ahoy!', voice: 'Narrator', pauseMs: 100 },
    { text: 'Ahoy yourself.', voice: 'echo' },
  ];
  return {
    sound: await sounds.generate({ prompt: 'a bell', durationSeconds: 1, loop: true }),
    video: await video.generate({ prompt: 'the tide', image, durationSeconds: 2, aspectRatio: '16:9' }),
    script: await speech.generate({ script, format: 'wav' }),
    timed: await speech.generate({ text: 'Low tide.', format: 'wav', timestamps: true }),
    byFallback: await images.generate({ prompt: 'a storm', presetId: 'keyless' }),
  };
}
