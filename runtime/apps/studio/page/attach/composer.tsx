import type { JSX } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import {
  MAX_MEDIA_BYTES_PER_FILE,
  MAX_MEDIA_BYTES_PER_SESSION,
} from '../../../../features/attachments/limits.js';
import type { Thread } from '../../routes/page-data.js';
import { ApiError, postOnce, request } from '../api/request.js';
import { own } from '../forms/field.js';
import { submitOnModEnter } from '../forms/field-input.js';
import { kindOf } from '../media/player.js';
import { type SessionViewProps, useSessionId } from '../shell/drafts.js';
import { Button, FileButton, Icon, IconButton } from '../ui/controls.js';
import { formatBytes, withReadableSizes } from '../ui/format.js';
import { focusSoon, useOperation, useWindowEvent } from '../ui/hooks.js';
import { Failure } from '../ui/layout.js';
import { brokenLimits, type Draft, toContent, useMessageDraft, withFiles } from './draft.js';

/** A file manager copies its files' names as text too, and nobody means to paste those. */
function textBeside(files: readonly File[], transfer: DataTransfer): string {
  const text = transfer.getData('text/plain');
  const isOnlyNames = text
    .trim()
    .split(/[\r\n]+/)
    .every((line) => files.some(({ name }) => line === name || line.endsWith(`/${name}`)));
  return isOnlyNames ? '' : text;
}

/**
 * Takes files that are dropped or pasted anywhere on the page, with any text that is pasted beside them.
 * Gives whether some are being dragged over it.
 */
function useIncomingFiles(isActive: boolean, onFiles: (files: File[], text: string) => void): boolean {
  const [isDragging, setDragging] = useState(false);

  function accept(event: Event, transfer: DataTransfer | null): void {
    setDragging(false);
    if (!isActive || !transfer?.files.length) return;
    event.preventDefault();
    const files = [...transfer.files];
    onFiles(files, event.type === 'paste' ? textBeside(files, transfer) : '');
  }

  useWindowEvent('dragover', (event) => {
    if (!isActive || !event.dataTransfer?.types.includes('Files')) return;
    event.preventDefault();
    setDragging(true);
  });
  useWindowEvent('dragleave', (event) => event.relatedTarget ?? setDragging(false));
  useWindowEvent('drop', (event) => accept(event, event.dataTransfer));
  useWindowEvent('paste', (event) => accept(event, event.clipboardData));
  return isDragging;
}

function Preview({ file }: { file: File }): JSX.Element {
  const [url, setUrl] = useState<string>();

  useLayoutEffect(() => {
    if (kindOf(file.type) !== 'image') return;
    const made = URL.createObjectURL(file);
    setUrl(made);
    return () => URL.revokeObjectURL(made);
  }, [file]);

  return url ? <img src={url} alt="" onError={() => setUrl(undefined)} /> : <Icon name={kindOf(file.type)} />;
}

interface DraftChipProps {
  draft: Draft;
  problem?: string;
  onRemove(): void;
}

function DraftChip({ draft: { file, name }, problem, onRemove }: DraftChipProps): JSX.Element {
  return (
    <li class={problem ? 'chip row refused' : 'chip row'}>
      <span class="preview sunken">
        <Preview file={file} />
      </span>
      <div>
        <p class="clip">{name}</p>
        <small>{formatBytes(file.size)}</small>
        {problem && (
          <small class="problem" role="alert">
            {withReadableSizes(problem)}
          </small>
        )}
      </div>
      <IconButton icon="close" label={`Remove ${name}`} onClick={onRemove} />
    </li>
  );
}

/** Naming the picture types makes iOS hand over a JPEG in place of HEIC. */
const ACCEPT = 'image/png,image/jpeg,image/gif,image/webp,audio/*,application/pdf,text/*';

const WITHDRAWN = 'The message was not sent, because you removed one of its files. The rest is still here.';

interface ComposerProps extends Omit<SessionViewProps, 'status'> {
  /** Of the session's messages. */
  path: string;
  thread?: Thread;
  onThreadChanged(): void;
}

export function Composer({ path, isShown, thread, onThreadChanged }: ComposerProps): JSX.Element {
  const draft = useMessageDraft(useSessionId());
  const { id, text, files } = draft;
  const form = useRef<HTMLFormElement>(null);
  const box = useRef<HTMLTextAreaElement>(null);
  const sent = useRef<Draft[]>([]);
  const sending = useOperation();
  const isDragging = useIncomingFiles(isShown, add);

  const usedBytes = thread?.usedBytes ?? 0;
  const limits = brokenLimits(files, usedBytes);
  const refusals = sending.error instanceof ApiError ? sending.error.fields : undefined;
  // A refusal names its file, and must not pass to another that is added under that name.
  const problems = files.map(
    (file, index) => limits[index] ?? (sent.current.includes(file) ? own(refusals, file.name) : undefined),
  );
  const canSend =
    draft.isRestored && !sending.busy && !limits.some(Boolean) && (files.length > 0 || text.trim() !== '');
  const hasArrived = !sending.busy && thread?.messages.some((message) => message.id === id);

  useEffect(() => {
    // In reverse, so that the first refused file ends up in view.
    const refused = [...(form.current?.querySelectorAll('.refused') ?? [])].reverse();
    for (const chip of refused) chip.scrollIntoView({ block: 'nearest' });
  }, [problems.filter(Boolean).join()]);

  // Clears the draft if the server has the message already: its reply was lost, or the page was left before it came.
  useEffect(() => {
    if (!hasArrived) return;
    draft.setText('');
    draft.changeFiles(() => []);
    sending.clear();
  }, [hasArrived]);

  function add(added: File[], pasted = ''): void {
    draft.changeFiles((all) => withFiles(all, added));
    if (!pasted || !box.current) return;
    box.current.setRangeText(pasted, box.current.selectionStart, box.current.selectionEnd, 'end');
    draft.setText(box.current.value);
  }

  function remove(file: Draft, index: number): void {
    draft.changeFiles((all) => all.filter((other) => other !== file));
    focusSoon(() => form.current?.querySelectorAll<HTMLElement>('.chip button')[index] ?? box.current);
  }

  // Nothing leaves the composer until the server has it, so a refusal loses nothing.
  async function send(): Promise<void> {
    sent.current = files;
    const content = await toContent(text, files);
    const isWithdrawn = (): boolean => !files.every(draft.stillHas);
    try {
      if (!isWithdrawn()) await postOnce(path, { content }, id);
    } finally {
      if (isWithdrawn()) await request('DELETE', `${path}/${id}`).finally(onThreadChanged);
      else onThreadChanged();
    }
    if (isWithdrawn()) throw new Error(WITHDRAWN);
    draft.setText(box.current?.value.replace(text, '') ?? '');
    draft.changeFiles((all) => all.filter((file) => !files.includes(file)));
  }

  function submit(event: Event): void {
    event.preventDefault();
    if (canSend) sending.run(send);
  }

  return (
    <form
      ref={form}
      class={`card composer stack ${isDragging ? 'dragging' : ''}`}
      aria-label="Composer"
      onSubmit={submit}
    >
      {files.length > 0 && (
        <ul class="chips row wrap" aria-label="Attachments">
          {files.map((file, index) => (
            <DraftChip
              key={file.name}
              draft={file}
              problem={problems[index]}
              onRemove={() => remove(file, index)}
            />
          ))}
        </ul>
      )}
      <textarea
        ref={box}
        aria-label="Message"
        rows={2}
        placeholder={isDragging ? 'Drop to attach' : 'Write a message, and drop or paste files'}
        value={text}
        readOnly={sending.busy}
        onInput={(event) => draft.setText(event.currentTarget.value)}
        onKeyDown={submitOnModEnter}
      />
      {!refusals && <Failure error={sending.error} />}
      <div class="row">
        <FileButton
          icon="clip"
          label="Add files"
          accept={ACCEPT}
          multiple
          onFiles={(...added) => add(added)}
        />
        <small class="allowance">
          {formatBytes(MAX_MEDIA_BYTES_PER_FILE)} a file · {formatBytes(usedBytes)} of{' '}
          {formatBytes(MAX_MEDIA_BYTES_PER_SESSION)} used
        </small>
        <Button type="submit" class="primary" label={sending.busy ? 'Sending' : 'Send'} isBusy={!canSend} />
      </div>
    </form>
  );
}
