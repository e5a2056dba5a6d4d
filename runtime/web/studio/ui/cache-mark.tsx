import type { JSX } from 'preact';

export function CacheMark({ cached }: { cached: boolean }): JSX.Element {
  return cached ? (
    <span class="badge good" title="This call was answered from the store, and cost nothing">
      cached
    </span>
  ) : (
    <span class="badge fresh" title="This call went to the provider">
      generated
    </span>
  );
}
