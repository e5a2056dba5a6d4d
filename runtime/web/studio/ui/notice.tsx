import type { ComponentChildren, JSX } from 'preact';
import { messageOf } from '../../../../sdk/errors.js';
import { ApiError } from '../api/request.js';

interface NoticeProps {
  tone: 'error' | 'warning' | 'info';
  children: ComponentChildren;
}

export function Notice({ tone, children }: NoticeProps): JSX.Element {
  return (
    <div class={`notice ${tone}`} role={tone === 'error' ? 'alert' : undefined}>
      {children}
    </div>
  );
}

/** Renders nothing while there is no error. */
export function Failure({ error, onRetry }: { error: unknown; onRetry?: () => void }): JSX.Element | null {
  if (error === undefined) return null;
  return (
    <Notice tone="error">
      <p>
        {messageOf(error)} {error instanceof ApiError && error.code && <code>{error.code}</code>}
      </p>
      {onRetry && (
        <button type="button" onClick={onRetry}>
          Try again
        </button>
      )}
    </Notice>
  );
}
