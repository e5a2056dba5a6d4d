import type { JSX } from 'preact';
import type { SlotReport, Spending } from '../../../http/studio/page-data.js';
import { request } from '../api/request.js';
import { useLoad } from '../api/use-load.js';
import { useTask } from '../api/use-task.js';
import { EmptyState } from '../ui/empty-state.js';
import { Icon } from '../ui/icon.js';
import { Failure, Notice } from '../ui/notice.js';
import { PageHeader } from '../ui/page-header.js';
import { SlotTable } from './slot-table.js';
import { SpendingReport } from './spending-report.js';

export function SlotsView(): JSX.Element {
  const slots = useLoad(() => request<SlotReport>('GET', '/_studio/slots'), []);
  const spending = useLoad(() => request<Spending>('GET', '/_studio/usage'), []);
  const rereading = useTask();
  const report = slots.value;

  async function reread(): Promise<void> {
    await request('POST', '/_studio/slots/reload', {});
    slots.reload();
    spending.reload();
  }

  return (
    <>
      <PageHeader title="Slots and spending" summary="Checked offline. Keys show only as set or missing.">
        <button type="button" aria-disabled={rereading.busy} onClick={() => rereading.run(reread)}>
          <Icon name="refresh" /> Reload llm.toml
        </button>
      </PageHeader>
      <div class="stack">
        <Failure error={rereading.error} />
        <Failure error={slots.error} onRetry={slots.reload} />
        {report?.slots.length === 0 && (
          <EmptyState icon="sliders" title="No slots">
            A slot is a table in llm.toml, such as <code>[covel.image]</code>, with a provider and a model.
          </EmptyState>
        )}
        {report && report.slots.length > 0 && <SlotTable report={report} />}
        {report?.problems.map(({ severity, message }) => (
          <Notice key={message} tone={severity}>
            {message}
          </Notice>
        ))}
        <h2 class="section-title">Spending</h2>
        <Failure error={spending.error} onRetry={spending.reload} />
        {spending.value && <SpendingReport spending={spending.value} />}
      </div>
    </>
  );
}
