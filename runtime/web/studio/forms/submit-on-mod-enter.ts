import type { JSX } from 'preact';

/** Enter alone makes a new line. With Ctrl or Command it sends the form. */
export function submitOnModEnter(event: JSX.TargetedKeyboardEvent<HTMLTextAreaElement>): void {
  if (event.key === 'Enter' && (event.ctrlKey || event.metaKey)) event.currentTarget.form?.requestSubmit();
}
