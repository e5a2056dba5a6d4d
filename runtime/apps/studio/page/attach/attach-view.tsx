import type { JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { FileRef, UserContent } from '../../../../../sdk/file-store.js';
import type { Thread } from '../../routes/page-data.js';
import { request, sessionPath, storedUrl } from '../api/request.js';
import { DownloadButton } from '../media/download.js';
import { kindOf, Player, thumbnailOf, Zoomable } from '../media/player.js';
import { type SessionViewProps, useSessionId } from '../shell/drafts.js';
import { Icon, IconButton } from '../ui/controls.js';
import { ConfirmDialog } from '../ui/dialog.js';
import { focusSoon, POLL_MS, useInView, useLoad } from '../ui/hooks.js';
import { EmptyState, Failure, PageHeader } from '../ui/layout.js';
import { Composer } from './composer.js';

function Attachment({ file: { fileId, name, mimeType } }: { file: FileRef }): JSX.Element {
  const [figure, isInView] = useInView<HTMLElement>();
  const url = `/media/${encodeURIComponent(fileId)}`;
  const file = { id: fileId, mime: mimeType, name, path: url };
  const kind = kindOf(mimeType);
  const player = <Player url={isInView ? url : undefined} mime={mimeType} name={name} />;
  return (
    <figure ref={figure} class={`attachment tight ${kind}`}>
      {kind !== 'file' && (
        <div class="frame">
          {kind === 'image' && isInView ? (
            <Zoomable thumbnail={thumbnailOf(storedUrl(fileId))} file={file} facts={mimeType}>
              {player}
            </Zoomable>
          ) : (
            player
          )}
        </div>
      )}
      <figcaption class={kind === 'file' ? 'file-name row sunken' : 'row muted'}>
        {kind === 'file' && <Icon name="file" />}
        <span class="clip">{name}</span>
        <span class="tools">
          <DownloadButton file={file} isCompact />
        </span>
      </figcaption>
    </figure>
  );
}

/** The composer floats over the thread, and a browser does not scroll for a control that lies under it. */
function uncover({ target }: FocusEvent): void {
  const composer = document.querySelector('.composer');
  if (!(target instanceof HTMLElement) || !target.matches('.message :focus-visible') || !composer) return;
  const covered = target.getBoundingClientRect().bottom - composer.getBoundingClientRect().top;
  if (covered > 0) scrollBy(0, covered + 16);
}

function Message({ content, onDelete }: { content: UserContent[]; onDelete(): void }): JSX.Element {
  return (
    <article class="card message">
      <div class="row wrap">
        {content.map((block, index) => {
          if (block.type === 'file-ref') return <Attachment key={index} file={block} />;
          return <p key={index}>{block.type === 'text' ? block.text : `[${block.type}]`}</p>;
        })}
      </div>
      <IconButton icon="trash" label="Delete message" onClick={onDelete} />
    </article>
  );
}

export function AttachView({ isShown }: SessionViewProps): JSX.Element {
  const path = `/_studio${sessionPath(useSessionId())}/messages`;
  const pauseMs = isShown ? POLL_MS : undefined;
  const { value: thread, error, reload } = useLoad(() => request<Thread>('GET', path), [isShown], pauseMs);
  const [toDelete, setDoomed] = useState<string>();
  const log = useRef<HTMLDivElement>(null);
  const lastId = thread?.messages.at(-1)?.id;

  useEffect(() => {
    if (isShown && lastId) scrollTo(0, document.documentElement.scrollHeight);
  }, [isShown, lastId]);

  async function remove(id: string): Promise<void> {
    await request('DELETE', `${path}/${encodeURIComponent(id)}`).finally(reload);
    focusSoon(() => log.current);
  }

  return (
    <div class="conversation stack">
      <PageHeader title="Attach" summary="Messages keep references to their files. No model is called." />
      <Failure error={error} onRetry={reload} />
      <div
        ref={log}
        class="thread stack"
        role="log"
        aria-label="Messages"
        tabIndex={-1}
        onFocusIn={(event) => requestAnimationFrame(() => uncover(event))}
      >
        {thread?.messages.length === 0 && (
          <EmptyState icon="clip" title="No messages yet">
            Pick, drop or paste pictures, audio and documents.
          </EmptyState>
        )}
        {isShown &&
          thread?.messages.map(({ id, content }) => (
            <Message key={id} content={content} onDelete={() => setDoomed(id)} />
          ))}
      </div>
      <Composer {...{ path, isShown, thread }} onThreadChanged={reload} />
      {toDelete !== undefined && (
        <ConfirmDialog
          title="Delete this message?"
          verb="Delete"
          onConfirm={() => remove(toDelete)}
          onClose={() => setDoomed(undefined)}
        >
          <p>
            Its files leave this session, and no longer count towards its allowance. This cannot be undone.
          </p>
        </ConfirmDialog>
      )}
    </div>
  );
}
