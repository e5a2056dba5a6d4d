import { samplePng, sampleWav } from 'mediawire/testing';
import { describe, expect, it } from 'vitest';
import { durableBackends, type TestBackend } from '../support/backends.js';
import { needs } from '../support/needs.js';
import { gate } from '../support/rig.js';
import { eventually } from './chromium.js';
import {
  controlsOf,
  hasText,
  isDecoded,
  isInSight,
  isPlayable,
  PHONE,
  sharedStudio,
  upload,
} from './open-studio.js';

const MIB = 1024 * 1024;

describe.runIf(needs('chromium'))('attaching in the studio', () => {
  const openStudio = sharedStudio();

  async function openComposer(backend?: TestBackend) {
    const studio = await openStudio({ backend });
    const { page, press } = studio;
    await studio.visit('attach');
    const message = page.getByRole('textbox', { name: 'Message' });
    await page.getByText('No messages yet').waitFor();

    async function pick(...files) {
      const [chooser] = await Promise.all([page.waitForEvent('filechooser'), press('Add files')]);
      await chooser.setFiles(files);
    }

    /** Gives whether the page took the event over from the browser. */
    const transfer = (type: string, { name, mimeType, buffer }, text = '') =>
      message.evaluate(
        (element, [type, name, mimeType, bytes, text]) => {
          const data = new DataTransfer();
          data.items.add(new File([bytes], name, { type: mimeType }));
          data.setData('text/plain', text);
          const init = { bubbles: true, cancelable: true, dataTransfer: data, clipboardData: data };
          return !element.dispatchEvent(new (type === 'paste' ? ClipboardEvent : DragEvent)(type, init));
        },
        [type, name, mimeType, new Uint8Array(buffer), text],
      );

    const chips = page.getByRole('list', { name: 'Attachments' }).getByRole('listitem');
    return { ...studio, message, pick, transfer, chips, thread: page.getByRole('log') };
  }

  it('sends picked, dropped and pasted files, and shows them in the thread after a reload', async () => {
    const { page, session, press, message, pick, transfer, chips, thread } = await openComposer();
    await pick(
      upload('bell.wav', 'audio/wav', sampleWav()),
      upload('<i>notes.txt', 'text/plain', 'Low tide'),
    );
    const dropped = upload('image.png', 'image/png', samplePng(1));
    expect([await transfer('dragover', dropped), await transfer('drop', dropped)]).toEqual([true, true]);
    await message.fill('<script>');
    await transfer('paste', upload('image.png', 'image/png', samplePng(2)), 'look</script>');
    await isDecoded(chips.last().locator('img'));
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

  it('shows why each file was refused, on a phone too, and takes a PNG that is named .jpg', async () => {
    const { page, session, press, focused, download, message, pick, chips, thread } = await openComposer();
    await page.setViewportSize(PHONE);
    const good = [1, 2].map((n) => upload(`good ${n}.png`, 'image/png', samplePng(n)));
    const bad = [
      upload('photo.heic', 'image/heic', 'heic'),
      upload('broken.png', 'image/png', 'not a picture'),
    ];
    await pick(...good, upload('really.jpg', 'image/jpeg', samplePng()), ...bad);
    await message.fill('Five pictures');
    await press('Send');

    const reasons = chips.getByRole('alert');
    await eventually(() => reasons.allInnerTexts()).toEqual([
      expect.stringMatching(/photo.heic.*Convert it/),
      expect.stringMatching(/broken.png.*Save it again, or remove it/),
    ]);
    for (const reason of await reasons.all()) await isInSight(reason);
    expect(await session.records('messages')).toEqual([]);

    await press('Remove photo.heic');
    await eventually(focused).toBe('Remove broken.png');
    await page.keyboard.press('Enter');
    await eventually(focused).toBe('Message');
    await pick(upload('broken.png', 'image/png', samplePng('mended')));
    await eventually(() => chips.count()).toBe(4);
    expect(await reasons.count()).toBe(0);
    await press('Send');
    await hasText(thread, /Five pictures.*really.jpg/s);

    const photo = thread.getByRole('img', { name: 'really.jpg' });
    expect(await photo.evaluate((image) => getComputedStyle(image).objectFit)).toBe('contain');
    await photo.click();
    const saved = await download('Download', page.getByRole('dialog'));
    expect(saved).toEqual({ name: 'really.jpg.png', bytes: Buffer.from(samplePng()) });
  });

  it('keeps a draft and its files across a change of session and a reload', async () => {
    const { page, runtime, press, chooseSession, message, pick, chips, thread } = await openComposer();
    await runtime.openSession('other');
    await message.fill('Half a thought');
    await pick(upload('map.png', 'image/png', samplePng()));
    await page.getByRole('combobox', { name: 'Session' }).focus();
    await chooseSession('other');
    await eventually(() => message.inputValue()).toBe('');
    expect(await chips.count()).toBe(0);

    await chooseSession('studio');
    await isDecoded(chips.locator('img'));
    await page.reload();
    await isDecoded(chips.locator('img'));
    await press('Send');
    await hasText(thread, /Half a thought.*map.png/s);
    await eventually(() => chips.count()).toBe(0);
    await page.reload();
    await hasText(thread, 'Half a thought');
    expect([await message.inputValue(), await chips.count()]).toEqual(['', 0]);
  });

  it("shows another tab's message, keeps this tab's draft, and never hides the focus under the composer", async () => {
    const { page, server, message, pick, chips, thread } = await openComposer();
    await page.setViewportSize(PHONE);
    await message.fill('Mine');
    await pick(upload('map.png', 'image/png', samplePng()));
    await isDecoded(chips.locator('img'));
    const second = await page.context().newPage();
    await second.goto(`${server.url}/#attach`);
    await controlsOf(second).press('Remove map.png');
    for (let n = 0; n < 12; n++) {
      await second.getByRole('textbox', { name: 'Message' }).fill(`Theirs ${n}`);
      await controlsOf(second).press('Send');
      await eventually(() => second.getByRole('textbox', { name: 'Message' }).inputValue()).toBe('');
    }
    await hasText(thread, 'Theirs 11');
    await page.reload();
    await isDecoded(chips.locator('img'));
    expect(await message.inputValue()).toBe('Mine');

    await hasText(thread, 'Theirs 11');
    await thread.getByRole('button').first().focus();
    for (let n = 1; n < 12; n++) {
      await page.keyboard.press('Tab');
      await isInSight(page.locator(':focus'));
    }
  });

  it('sends all that the stated limits allow in one message', async () => {
    const { page, press, message } = await openComposer();
    await message.evaluate(
      (element, size) => {
        const dataTransfer = new DataTransfer();
        for (let n = 0; n < 7; n++)
          dataTransfer.items.add(new File([`${n}`.repeat(size)], `${n}.txt`, { type: 'text/plain' }));
        element.dispatchEvent(new DragEvent('drop', { bubbles: true, dataTransfer }));
      },
      Math.floor((50 * MIB) / 7),
    );
    await press('Send');
    await page.getByText('50 MiB of 50 MiB used').waitFor({ timeout: 45_000 });
  });

  it('does not send a file that is removed while the message is on its way', async () => {
    const { page, session, press, pick, chips } = await openComposer();
    const [left, released] = [gate(), gate()];
    await page.route('**/messages', async (route) => {
      if (route.request().method() === 'POST') left.open();
      await released.opened;
      await route.fallback();
    });
    await pick(upload('secret.txt', 'text/plain', 'secret'), upload('notes.txt', 'text/plain', 'notes'));
    await press('Send');
    await left.opened;
    await press('Remove secret.txt');
    released.open();

    await hasText(page.getByRole('alert'), 'was not sent');
    expect([await session.records('messages'), await chips.count()]).toEqual([[], 1]);
    await page.getByText('0 B of 50 MiB used').waitFor();
  });

  it.each(durableBackends)(
    'stores one message when replies are lost, and deleting it frees only this session, on $name',
    async (backend) => {
      const { page, runtime, session, press, focused, loseReplies, pick, chips } =
        await openComposer(backend);
      await loseReplies('**/messages', 3);
      await pick(upload('notes.txt', 'text/plain', 'Low tide'));
      await press('Send');
      await page.getByText('8 B of 50 MiB used').waitFor();
      await eventually(() => chips.count()).toBe(0);
      const [{ value }, ...repeats] = await session.records('messages');
      expect(repeats).toEqual([]);

      await session.fork('fork');
      await press('Delete message');
      await press('Delete');
      await page.getByText('0 B of 50 MiB used').waitFor();
      await eventually(focused).toBe('Messages');
      expect(await session.records('messages')).toEqual([]);
      expect(await runtime.files.get(value.content[0].fileId)).toMatchObject({ sessionId: 'fork' });
    },
  );

  it('mirrors the limits for a file and a session before sending', async () => {
    const { page, runtime, pick, chips } = await openComposer();
    await runtime.files.put(undefined, 'text/plain', new Uint8Array(47 * MIB), { sessionId: 'studio' });
    await page.reload();
    await page.getByText('47 MiB of 50 MiB used').waitFor();
    const sizes = { huge: 8 * MIB + 1, fits: 2 * MIB, spills: 2 * MIB };
    await pick(
      ...Object.entries(sizes).map(([name, size]) => upload(name, 'text/plain', new Uint8Array(size))),
    );

    await eventually(() => chips.getByRole('alert').allInnerTexts()).toEqual([
      'Over the limit of 8 MiB for one file.',
      'The session has only 1 MiB left for attachments.',
    ]);
    expect(await page.getByRole('button', { name: 'Send' }).isDisabled()).toBe(true);
  });

  it('shows the placeholder for a deleted file', async () => {
    const { store, press, visit, pick, thread } = await openComposer();
    await pick(upload('map.png', 'image/png', samplePng()));
    await press('Send');
    await isDecoded(thread.getByRole('img'));
    await visit('slots');

    await store.delete((await store.listAssets())[0].id);
    await visit('attach');
    await hasText(thread, /Media unavailable\s+map.png/);
  });
});
