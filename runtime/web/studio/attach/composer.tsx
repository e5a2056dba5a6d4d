import type { JSX } from 'preact';
import { useCallback, useRef, useState } from 'preact/hooks';
import { MAX_MEDIA_BYTES_PER_FILE, MAX_MEDIA_BYTES_PER_SESSION } from '../../../attachments/limits.js';
import { ApiError, request, sessionPath } from '../api/request.js';
import { useTask } from '../api/use-task.js';
import { submitOnModEnter } from '../forms/submit-on-mod-enter.js';
import type { SessionViewProps } from '../shell/session-view-props.js';
import { formatBytes } from '../ui/format.js';
import { Icon } from '../ui/icon.js';
import { Failure } from '../ui/notice.js';
import { brokenLimits, type Draft, toBlock, withFiles } from './draft.js';
import { DraftChip } from './draft-chip.js';
import { useIncomingFiles } from './use-incoming-files.js';

/** Naming the picture types makes iOS hand over a JPEG in place of HEIC. */
const ACCEPT = 'image/png,image/jpeg,image/gif,image/webp,audio/*,application/pdf,text/*';

interface ComposerProps extends SessionViewProps {
  usedBytes: number;
  onSent(): void;
}

export function Composer({ sessionId, isShown, usedBytes, onSent }: ComposerProps): JSX.Element {
  const [text, setText] = useState('');
  const [drafts, setDrafts] = useState<Draft[]>([]);
  const picker = useRef<HTMLInputElement>(null);
  const sending = useTask();
  const add = useCallback((files: File[]) => setDrafts((all) => withFiles(all, files)), []);
  const isDragging = useIncomingFiles(isShown, add);
  const limits = brokenLimits(drafts, usedBytes);
  const canSend = !sending.busy && !limits.some(Boolean) && (drafts.length > 0 || text.trim() !== '');

  // Nothing leaves the composer until the server has it, so a refusal loses nothing.
  async function send(): Promise<void> {
    try {
      const words = text.trim() === '' ? [] : [{ type: 'text', text }];
      const content = [...words, ...(await Promise.all(drafts.map(toBlock)))];
      await request('POST', `/api${sessionPath(sessionId)}/messages`, { content });
    } catch (error) {
      if (!(error instanceof ApiError && drafts.some(({ name }) => name === error.file))) throw error;
      const { file, message: refusal } = error;
      return setDrafts((all) => all.map((draft) => (draft.name === file ? { ...draft, refusal } : draft)));
    }
    setText('');
    setDrafts((all) => all.filter((draft) => !drafts.includes(draft)));
    onSent();
  }

  function submit(event: Event): void {
    event.preventDefault();
    if (canSend) sending.run(send);
  }

  function pick({ currentTarget }: JSX.TargetedEvent<HTMLInputElement>): void {
    add([...(currentTarget.files ?? [])]);
    currentTarget.value = '';
  }

  return (
    <form
      class={`card composer stack ${isDragging ? 'dragging' : ''}`}
      aria-label="Composer"
      onSubmit={submit}
    >
      {drafts.length > 0 && (
        <ul class="chips" aria-label="Attachments">
          {drafts.map((draft, index) => (
            <DraftChip
              key={draft.name}
              draft={draft}
              problem={limits[index] ?? draft.refusal}
              onRemove={() => setDrafts((all) => all.filter((other) => other !== draft))}
            />
          ))}
        </ul>
      )}
      <textarea
        aria-label="Message"
        rows={2}
        placeholder={isDragging ? 'Drop to attach' : 'Write a message, and drop or paste files'}
        value={text}
        readOnly={sending.busy}
        onInput={(event) => setText(event.currentTarget.value)}
        onKeyDown={submitOnModEnter}
      />
      <Failure error={sending.error} />
      <div class="row">
        <input ref={picker} type="file" accept={ACCEPT} multiple hidden onChange={pick} />
        <button type="button" onClick={() => picker.current?.click()}>
          <Icon name="clip" /> Add files
        </button>
        <small class="allowance">
          {formatBytes(MAX_MEDIA_BYTES_PER_FILE)} a file · {formatBytes(usedBytes)} of{' '}
          {formatBytes(MAX_MEDIA_BYTES_PER_SESSION)} used
        </small>
        <button type="submit" class="primary" aria-disabled={!canSend}>
          {sending.busy ? 'Sending' : 'Send'}
        </button>
      </div>
    </form>
  );
}
