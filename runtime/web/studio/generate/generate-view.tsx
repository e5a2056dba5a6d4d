import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { SlotReport, TakeRequest } from '../../../http/studio/page-data.js';
import { request } from '../api/request.js';
import { useLoad } from '../api/use-load.js';
import type { SessionViewProps } from '../shell/session-view-props.js';
import { EmptyState } from '../ui/empty-state.js';
import { Failure } from '../ui/notice.js';
import { PageHeader } from '../ui/page-header.js';
import { useReveal } from '../ui/use-reveal.js';
import { RequestForm } from './request-form.js';
import { SeriesCard } from './series-card.js';
import { useTakes } from './use-takes.js';

const SERIES_PER_STEP = 20;

export function GenerateView({ sessionId, isShown }: SessionViewProps): JSX.Element {
  const slots = useLoad(() => request<SlotReport>('GET', '/_studio/slots'), [isShown]);
  const { series, latest, error, reload, generate } = useTakes(sessionId, isShown);
  const [count, setCount] = useState(SERIES_PER_STEP);
  const [results, reveal] = useReveal();

  function submit(asked: TakeRequest, model: string): void {
    generate(asked, model);
    reveal();
  }

  return (
    <>
      <PageHeader
        title="Generate"
        summary="Ask again and it comes from the store. Another take is a new result."
      />
      <div class="split">
        <div class="stack">
          <Failure error={slots.error} onRetry={slots.reload} />
          {slots.value && <RequestForm report={slots.value} onSubmit={submit} />}
        </div>
        <section ref={results} class="stack" aria-label="Takes">
          <Failure error={error} onRetry={reload} />
          {series?.length === 0 && (
            <EmptyState icon="spark" title="No takes yet">
              Choose a slot and describe what you want. Results stay here, with this session.
            </EmptyState>
          )}
          {isShown &&
            series
              ?.slice(0, count)
              .map((one) => (
                <SeriesCard key={one.key} sessionId={sessionId} series={one} generate={generate} />
              ))}
          {series && series.length > count && (
            <button type="button" onClick={() => setCount(count + SERIES_PER_STEP)}>
              Show earlier requests
            </button>
          )}
        </section>
      </div>
      <p class="spoken" role="status">
        {latest && <span key={latest.answeredAt}>{`Take ${latest.take} is ready.`}</span>}
      </p>
    </>
  );
}
