import type { JSX } from 'preact';
import { SessionMedia } from '../media/session-media.js';
import { CacheMark } from '../ui/cache-mark.js';
import { CopyCode } from '../ui/copy-code.js';
import { Icon } from '../ui/icon.js';
import { Failure, Notice } from '../ui/notice.js';
import { ProgressBar } from '../ui/progress-bar.js';
import { toSource } from '../ui/to-source.js';
import type { Entry } from './series.js';

const CONTEXT_MEMBERS = { image: 'images', speech: 'speech', music: 'music' };

function codeOf({ kind, slot, input, take }: Entry): string {
  const request = toSource({ presetId: slot, ...input, take: take === 1 ? undefined : take });
  return `const { refs, cached } = await ctx.${CONTEXT_MEMBERS[kind]}.generate(${request});`;
}

interface TakeFigureProps {
  sessionId: string;
  entry: Entry;
  words: string;
  onRetry(): void;
}

function Outcome({ sessionId, entry, words, onRetry }: TakeFigureProps): JSX.Element {
  if ('refs' in entry) {
    return (
      <>
        {entry.refs.map((file, index) => (
          <SessionMedia key={`${entry.answeredAt} ${index}`} sessionId={sessionId} file={file} name={words} />
        ))}
        {entry.warnings.map((warning) => (
          <Notice key={warning} tone="warning">
            {warning}
          </Notice>
        ))}
      </>
    );
  }
  if (entry.error === undefined) return <ProgressBar progress={entry.progress} onStop={entry.stop} />;
  return <Failure error={entry.error} onRetry={onRetry} />;
}

export function TakeFigure(props: TakeFigureProps): JSX.Element {
  const { entry } = props;
  return (
    <figure class="take" aria-label={`Take ${entry.take}`}>
      <Outcome {...props} />
      <figcaption>
        <span>Take {entry.take}</span>
        {'refs' in entry && <CacheMark cached={entry.cached} />}
        <CopyCode code={codeOf(entry)} />
        {'error' in entry && (
          <button
            type="button"
            class="quiet square"
            title="Dismiss"
            aria-label="Dismiss"
            onClick={entry.stop}
          >
            <Icon name="close" />
          </button>
        )}
      </figcaption>
    </figure>
  );
}
