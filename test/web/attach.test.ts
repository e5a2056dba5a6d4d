import { samplePng, sampleWav } from 'mediawire/testing';
import { describe, expect, it } from 'vitest';
import { needs } from '../support/needs.js';
import { eventually } from './chromium.js';
import { hasText, isDecoded, isPlayable, sharedStudio } from './open-studio.js';

const MIB = 1024 * 1024;

const file = (name: string, mimeType: string, bytes) => ({ name, mimeType, buffer: Buffer.from(bytes) });

describe.runIf(needs('chromium'))('attaching in the studio', () => {
  const openStudio = sharedStudio();

  async function openComposer() {
    const studio = await openStudio();
    const { page, press } = studio;
    await studio.visit('attach');
    const message = page.getByRole('textbox', { name: 'Message' });
    await page.getByText('No messages yet').waitFor();

    async function pick(...files) {
      const [chooser] = await Promise.all([page.waitForEvent('filechooser'), press('Add files')]);
      await chooser.setFiles(files);
    }

    /** Gives whether the page took the event over from the browser. */
    const transfer = (type: string, { name, mimeType, buffer }) =>
      message.evaluate(
        (element, [type, name, mimeType, bytes]) => {
          const data = new DataTransfer();
          data.items.add(new File([bytes], name, { type: mimeType }));
          const init = { bubbles: true, cancelable: true, dataTransfer: data, clipboardData: data };
          return !element.dispatchEvent(new (type === 'paste' ? ClipboardEvent : DragEvent)(type, init));
        },
        [type, name, mimeType, new Uint8Array(buffer)],
      );

    const chips = page.getByRole('list', { name: 'Attachments' }).getByRole('listitem');
    return { ...studio, message, pick, transfer, chips, thread: page.getByRole('log') };
  }

  it('sends picked, dropped and pasted files, and shows them in the thread after a reload', async () => {
    const { page, session, press, message, pick, transfer, chips, thread } = await openComposer();
    await pick(file('bell.wav', 'audio/wav', sampleWav()), file('<i>notes.txt', 'text/plain', 'Low tide'));
    const dropped = file('image.png', 'image/png', samplePng(1));
    expect([await transfer('dragover', dropped), await transfer('drop', dropped)]).toEqual([true, true]);
    await transfer('paste', file('image.png', 'image/png', samplePng(2)));
    await isDecoded(chips.last().locator('img'));
    await message.fill('<script>look</script>');
    await press('Send');
    await eventually(() => chips.count()).toBe(0);
    expect(await message.inputValue()).toBe('');
    await eventually(() => thread.getByRole('figure').count()).toBe(4);

    await page.reload();
    await hasText(thread, /<script>look<\/script>.*<i>notes.txt/s);
    await isPlayable(thread.locator('audio'));
    for (const name of ['image.png', 'image (2).png']) await isDecoded(thread.getByRole('img', { name }));
    const [{ value }] = await session.records('messages');
    expect(value.content.map(({ type }) => type)).toEqual(['text', ...Array(4).fill('file-ref')]);
  });

  it.each([
    [file('photo.heic', 'image/heic', 'heic'), 'Convert it'],
    [file('broken.png', 'image/png', 'not a picture'), '"broken.png"'],
  ])('keeps a refused attachment with the reason, and the rest of the message: %#', async (bad, reason) => {
    const { session, press, message, pick, transfer, chips, thread } = await openComposer();
    await pick(file('good.png', 'image/png', samplePng()));
    await transfer('drop', bad);
    await message.fill('Two pictures');
    await press('Send');

    await hasText(chips.last().getByRole('alert'), reason);
    expect([await chips.count(), await chips.getByRole('alert').count()]).toEqual([2, 1]);
    expect(await session.records('messages')).toEqual([]);

    await press(`Remove ${bad.name}`);
    await press('Send');
    await hasText(thread, /Two pictures.*good.png/s);
  });

  it('mirrors the limits for a file and a session before sending', async () => {
    const { page, runtime, pick, chips } = await openComposer();
    await runtime.files.put(undefined, 'text/plain', new Uint8Array(47 * MIB), { sessionId: 'studio' });
    await page.reload();
    await page.getByText('47 MiB of 50 MiB used').waitFor();
    const sizes = { huge: 8 * MIB + 1, fits: 2 * MIB, spills: 2 * MIB };
    await pick(
      ...Object.entries(sizes).map(([name, size]) => file(name, 'text/plain', new Uint8Array(size))),
    );

    await eventually(() => chips.getByRole('alert').allInnerTexts()).toEqual([
      'Over the limit of 8 MiB for one file.',
      'The session has only 1 MiB left for attachments.',
    ]);
    expect(await page.getByRole('button', { name: 'Send' }).isDisabled()).toBe(true);
  });

  it('releases thumbnails on leaving, and shows the placeholder for a deleted file', async () => {
    const { page, store, press, visit, pick, thread } = await openComposer();
    await pick(file('map.png', 'image/png', samplePng()));
    await press('Send');
    await isDecoded(thread.getByRole('img'));
    await visit('slots');
    await eventually(() => page.evaluate(() => liveUrls.size)).toBe(0);

    await store.delete((await store.listAssets())[0].id);
    await visit('attach');
    await hasText(thread, /Media unavailable\s+map.png/);
  });
});
