import type { JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import type { Thread } from '../../../http/studio/page-data.js';
import { request, sessionPath } from '../api/request.js';
import { useLoad } from '../api/use-load.js';
import type { SessionViewProps } from '../shell/session-view-props.js';
import { EmptyState } from '../ui/empty-state.js';
import { Failure } from '../ui/notice.js';
import { PageHeader } from '../ui/page-header.js';
import { Attachment } from './attachment.js';
import { Composer } from './composer.js';

function Message({ content }: Pick<Thread['messages'][number], 'content'>): JSX.Element {
  return (
    <article class="card message">
      {content.map((block, index) => {
        if (block.type === 'file-ref') return <Attachment key={index} file={block} />;
        return <p key={index}>{block.type === 'text' ? block.text : `[${block.type}]`}</p>;
      })}
    </article>
  );
}

export function AttachView({ sessionId, isShown }: SessionViewProps): JSX.Element {
  const path = `/_studio${sessionPath(sessionId)}/messages`;
  const { value: thread, error, reload } = useLoad(() => request<Thread>('GET', path), [path, isShown]);
  const count = thread?.messages.length;

  useEffect(() => {
    if (isShown && count) scrollTo(0, document.documentElement.scrollHeight);
  }, [isShown, count]);

  return (
    <div class="conversation">
      <PageHeader title="Attach" summary="Messages keep references to their files. No model is called." />
      <Failure error={error} onRetry={reload} />
      <div class="thread stack" role="log" aria-label="Messages">
        {count === 0 && (
          <EmptyState icon="clip" title="No messages yet">
            Pick, drop or paste pictures, audio and documents.
          </EmptyState>
        )}
        {isShown && thread?.messages.map(({ id, content }) => <Message key={id} content={content} />)}
      </div>
      <Composer sessionId={sessionId} isShown={isShown} usedBytes={thread?.usedBytes ?? 0} onSent={reload} />
    </div>
  );
}
