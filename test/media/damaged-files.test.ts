import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { checkMedia } from '../../runtime/formats/check-media.js';
import { canJoin, createAudioJoiner } from '../../runtime/formats/join-audio.js';
import { openLiveAudio } from '../../runtime/formats/live-audio.js';
import { hasCode } from '../../sdk/errors.js';
import { needs } from '../support/needs.js';
import { encoded } from '../support/samples.js';

/** The file with a few stretches overwritten, mostly in its headers, and perhaps cut short. */
function damage(file: Uint8Array) {
  const offset = fc.oneof(fc.nat(100), fc.nat(file.length));
  const edit = fc.tuple(
    offset,
    fc.integer({ min: 1, max: 4 }),
    fc.oneof(fc.constantFrom(0, 1, 255), fc.nat(255)),
  );
  return fc.tuple(fc.array(edit, { maxLength: 4 }), fc.option(offset, { freq: 2 })).map(([edits, end]) => {
    const copy = file.slice(0, end ?? file.length);
    for (const [at, length, byte] of edits) copy.fill(byte, at, at + length);
    return copy;
  });
}

function refused(error: unknown) {
  if (!hasCode(error, 'INVALID_MEDIA')) throw error;
  return undefined;
}

describe.runIf(needs('ffmpeg'))('a damaged file is refused with a code, or measured sensibly', () => {
  const settings = { seed: 1, numRuns: 400 };

  it.each(['png', 'jpg', 'gif', 'webp', 'avif', 'bmp'])('%s', async (format) => {
    const property = fc.asyncProperty(damage(encoded(format, { width: 16, height: 16 })), async (bytes) => {
      const checked = await checkMedia('image', bytes).catch(refused);
      if (checked)
        expect(Number(checked.measures.width) * Number(checked.measures.height)).toBeGreaterThan(0);
    });
    await fc.assert(property, settings);
  });

  it.each(['wav', 'mp3', 'opus', 'flac', 'aac', 'aiff', 'm4a', 'webm'])('%s', async (format) => {
    const claims = fc.constantFrom('audio/pcm', '');
    const property = fc.asyncProperty(
      damage(encoded(format, { seconds: 0.2 })),
      claims,
      async (bytes, claim) => {
        await openLiveAudio(claim).push(bytes).catch(refused);
        const checked = await checkMedia('audio', bytes, claim).catch(refused);
        if (!checked || !canJoin(checked.mime)) return;
        const joiner = createAudioJoiner();
        joiner.add(checked);
        joiner.add(checked);
        const twice = await checkMedia('audio', joiner.finish().bytes);
        expect(twice.measures.durationMs).toBeCloseTo(2 * Number(checked.measures.durationMs), -1);
      },
    );
    await fc.assert(property, settings);
  });
});
