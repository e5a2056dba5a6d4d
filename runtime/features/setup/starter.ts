import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { MediaKind, Metadata } from '../../../sdk/index.js';
import { parseToml } from '../../core/config/read-document.js';
import type { Env } from '../../core/config/variables.js';

const SPEECH_ENGINES = ['flite', 'espeak-ng'];

/** The programs for real speech, transcription and placeholder video that this machine has. */
interface Engines {
  speech?: string;
  transcription?: string;
  video?: string;
}

export function findEngines({ PATH = '' }: Env): Engines {
  const suffix = process.platform === 'win32' ? '.exe' : '';
  const isInstalled = (program: string): boolean =>
    PATH.split(delimiter).some((folder) => existsSync(join(folder, program + suffix)));
  return {
    speech: SPEECH_ENGINES.find(isInstalled),
    transcription: isInstalled('pocketsphinx_continuous') ? 'pocketsphinx' : undefined,
    video: ['ffmpeg'].find(isInstalled),
  };
}

/** One of the slots that work with no key and no network. */
interface StarterSlot {
  kind: MediaKind;
  wire: string;
  model: string;
  /** What it makes. */
  gives: string;
}

export function starterSlots({ speech, transcription, video }: Engines): StarterSlot[] {
  type Row = [wire: string, gives: string, model?: string];
  const rows: Record<MediaKind, Row | undefined> = {
    image: ['offline/art', 'placeholder pictures'],
    speech: speech
      ? ['local-voice/speak', `real speech through ${speech}`, speech]
      : ['offline/blips', 'placeholder blips, as neither flite nor espeak-ng is on PATH'],
    transcription: transcription
      ? ['local-voice/listen', `English, through ${transcription}`, transcription]
      : undefined,
    music: ['offline/synth', 'placeholder tunes'],
    sound: ['offline/effects', 'placeholder sound effects'],
    video: ['offline/film', video ? 'placeholder video' : 'placeholder video, once ffmpeg is on PATH'],
  };
  return Object.entries(rows).flatMap(([kind, row]) => {
    if (!row) return [];
    const [wire, gives, model = wire.slice('offline/'.length)] = row;
    return { kind: kind as MediaKind, wire, model, gives };
  });
}

const SLOT_COMMENT = '# Until you add a provider: ';

function slotTable({ kind, wire, model, gives }: StarterSlot): string {
  const isLocal = wire.startsWith('local-voice/');
  return `${SLOT_COMMENT}${gives}.
[covel.${kind}]
provider = "${isLocal ? 'local' : 'offline'}"
model = "${model}"
providerRequestMetadata = { ${kind}Wire = "${wire}" }${isLocal ? '\npricing = { perCall = 0 }' : ''}`;
}

/** Whether a slot is exactly as `init` wrote it, so that nobody has chosen it. */
export function isStartersOwn(table: unknown): boolean {
  return SPEECH_ENGINES.flatMap((speech) => starterSlots({ speech, transcription: 'pocketsphinx' })).some(
    (slot) =>
      isDeepStrictEqual((parseToml(slotTable(slot), 'The starter').covel as Metadata)[slot.kind], table),
  );
}

/** Takes away what `init` wrote above a slot, which is untrue of the slot that replaces it. */
export function withoutStarterComment(text: string, slotName: string): string {
  const isAboveSlot = (next = ''): boolean => next.trim() === `[covel.${slotName}]`;
  return text
    .split('\n')
    .filter((line, index, lines) => !(line.startsWith(SLOT_COMMENT) && isAboveSlot(lines[index + 1])))
    .join('\n');
}

/** An `llm.toml` that works with no key and no network. */
export function starterConfig(engines: Engines, ownPlugins: string[] = []): string {
  const plugins = [...ownPlugins, 'storybook', 'offline', 'local-voice'];
  return `# Each [covel.<name>] table is a slot: it says which provider and model answer a plugin's request.
# "mediawire add <provider>" writes real slots, with their prices. "mediawire doctor" checks this file.

[mediawire]
# Paths, installed packages, or the bundled examples.
plugins = [${plugins.map((name) => `"${name}"`).join(', ')}]

${starterSlots(engines).map(slotTable).join('\n\n')}
`;
}

/** An `assets.toml` that builds on the slots of the starter `llm.toml`. */
export const STARTER_MANIFEST = `# "mediawire build --plan" shows what this would make and cost. "mediawire build" makes it into assets/.
# Commit that folder. An [[outputs]] table, as at the end, makes the files that players download.

[assets."backgrounds/harbour"]
kind = "image"
prompt = "A harbour at dusk"

[assets."lines/welcome"]
kind = "speech"
text = "Welcome to the harbour."

[assets.theme]
kind = "music"
prompt = "A calm waltz"
durationSeconds = 8

# For one asset from each row of a sheet with the columns id and line:
# [[rows]]
# from = "lines.csv"
# name = "lines/{id}"
# kind = "speech"
# text = "{line}"

# For smaller copies to ship, made at no cost:
# [[outputs]]
# assets = "backgrounds/**"
# to = "public"
# width = 640
# format = "webp"
`;

// The extension makes both files ES modules, whatever the folder's package.json says.
export const STARTER_FOLDER = 'plugins/starter';

export const STARTER_FILES = {
  'index.mjs': `import { definePlugin, z } from 'mediawire/sdk';

// Run it with: npx mediawire run starter/postcard --place "a harbour at dusk" --out out
export default definePlugin({
  id: 'starter',
  setup(host) {
    host.registerAction('postcard', {
      description: 'Paints a place and reads out a greeting from it.',
      // Each field becomes a flag of the command line, and a control in the studio.
      input: z.object({ place: z.string().trim().min(1).describe('Where the postcard is from') }),

      // llm.toml chooses the providers. The same request is paid for once, so there is no cache to keep here.
      async run(ctx, { place }) {
        const [picture, greeting] = await Promise.all([
          ctx.images.generate({ prompt: \`A postcard of \${place}\` }),
          ctx.speech.generate({ text: \`Greetings from \${place}!\` }),
        ]);
        // A ref in a record marks its file as in use.
        await ctx.data.set(picture.promptHash, { place, files: [...picture.refs, ...greeting.refs] });
        return { picture, greeting };
      },
    });
  },
});
`,

  'index.test.mjs': `import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createTestHost } from 'mediawire/testing';
import starter from './index.mjs';

// Run it with: node --test
// The test host is a real runtime with fake wires, so it needs no key and no llm.toml.
test('a postcard is paid for once, even across a restart', async (t) => {
  const host = await createTestHost({ plugins: [starter] });
  t.after(() => host.close());

  const first = await host.run('postcard', { place: 'Lisbon' });
  assert.equal(first.picture.refs[0].mime, 'image/png');
  assert.equal(host.submits.total, 2);

  await host.restart();
  const second = await host.run('postcard', { place: 'Lisbon' });
  assert.equal(second.picture.cached, true);
  assert.deepEqual(second.picture.refs, first.picture.refs);
  assert.equal(host.submits.total, 2);
});

test('an empty place is refused before anything is paid for', async (t) => {
  const host = await createTestHost({ plugins: [starter] });
  t.after(() => host.close());

  await assert.rejects(host.run('postcard', { place: ' ' }), { code: 'INVALID_REQUEST' });
  assert.equal(host.submits.total, 0);
});
`,
};
