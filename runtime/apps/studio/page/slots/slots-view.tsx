import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { messageOf } from '../../../../../sdk/errors.js';
import type { UsageReport } from '../../../../../sdk/usage-report.js';
import type { SlotSummary } from '../../../../core/config/slot.js';
import type { Addition } from '../../../../features/setup/addition.js';
import type { ReloadReport, Status } from '../../routes/page-data.js';
import { request } from '../api/request.js';
import { Button, Select } from '../ui/controls.js';
import { ConfirmDialog } from '../ui/dialog.js';
import { POLL_MS, useLoad, useOperation } from '../ui/hooks.js';
import { type Column, EmptyState, Failure, Notice, PageHeader, Table, Warnings } from '../ui/layout.js';
import { BudgetTable, loadBudgets, SpendingReport } from './spending.js';

function KeyCell({ slot: { key, keyVariable } }: { slot: SlotSummary }): JSX.Element {
  if (key === 'not-needed') return <span class="muted">not needed</span>;
  return (
    <>
      <span class={`badge ${key === 'set' ? 'good' : 'bad'}`}>{key}</span>{' '}
      {keyVariable && <code>{keyVariable}</code>}
    </>
  );
}

function SlotTable({ status: { slots, problems } }: { status: Status }): JSX.Element {
  function statusOf({ name, provider }: SlotSummary): JSX.Element {
    const own = problems.filter(({ slot }) => slot === name);
    if (own.some(({ severity }) => severity === 'error')) return <span class="badge bad">broken</span>;
    if (own.length > 0) return <span class="badge fresh">warning</span>;
    if (provider === 'offline') return <span class="badge">placeholder</span>;
    return <span class="badge good">ready</span>;
  }

  const columns: Column<SlotSummary>[] = [
    { title: 'Slot', cell: ({ name }) => name },
    { title: 'Kind', cell: ({ kind }) => kind },
    { title: 'Provider', cell: ({ provider }) => provider },
    { title: 'Model', cell: ({ model }) => model },
    { title: 'Wire', cell: ({ wireId }) => wireId },
    { title: 'Key', cell: (slot) => <KeyCell slot={slot} /> },
    { title: 'Status', cell: statusOf },
  ];
  return <Table label="Slots" columns={columns} rows={slots} />;
}

function Reloaded({ loadedPlugins, warnings, written = [] }: ReloadReport): JSX.Element {
  const running = loadedPlugins.length > 0 ? ` Now running: ${loadedPlugins.join(', ')}.` : '';
  return (
    <>
      <Notice tone="info">
        {written.length > 0 ? written.join(' ') : `Reloaded llm.toml and .env.${running}`}
      </Notice>
      <Warnings warnings={warnings} />
    </>
  );
}

interface AddProviderProps {
  status: Status;
  onAdd(addition: Addition): Promise<void>;
  onClose(): void;
}

function readBudget(text: string): number | undefined {
  if (text === '') return undefined;
  if (Number(text) >= 0) return Number(text);
  throw new Error('Write the budget as a bare number, such as 10 or 2.50.');
}

const labelOf = ({ kind, id }: { kind: string; id: string }): string => `${kind}: ${id}`;

/** What `mediawire add` does, for one model. The key's field is never kept as a draft. */
function AddProvider({ status: { providers }, onAdd, onClose }: AddProviderProps): JSX.Element {
  const [choice, setChoice] = useState({ provider: '', model: '' });
  const provider = providers.find(({ name }) => name === choice.provider) ?? providers[0];
  const models = provider?.models ?? [];
  const model = models.find((one) => labelOf(one) === choice.model) ?? models[0];

  async function add(form: FormData): Promise<void> {
    if (!provider || !model) return;
    const typed = (name: string): string => String(form.get(name) ?? '').trim();
    await onAdd({
      ...{ provider: provider.name, kind: model.kind, model: model.id },
      slot: typed('slot') || undefined,
      replace: form.has('replace'),
      key: typed('key') || undefined,
      budget: readBudget(typed('budget')),
    });
  }

  return (
    <ConfirmDialog title="Add a provider" verb="Add" tone="primary" onConfirm={add} onClose={onClose}>
      <div class="field">
        <label for="provider">Provider</label>
        <Select
          id="provider"
          options={providers.map(({ name }) => [name])}
          onChange={(name) => setChoice({ provider: name, model: '' })}
        />
      </div>
      <div class="field" key={`${provider?.name} model`}>
        <label for="model">Model</label>
        <Select
          id="model"
          options={models.map((one) => [labelOf(one)])}
          onChange={(label) => setChoice({ ...choice, model: label })}
        />
        <small>
          {model?.price ? `It costs ${model.price}.` : 'We know no price for it.'} Adding it buys nothing.
        </small>
      </div>
      <div class="field" key={`${provider?.name} key`}>
        <label for="key">Key</label>
        <input id="key" name="key" type="password" autocomplete="off" />
        <small>
          {provider?.hasKey ? 'One is set. Leave this empty to use it.' : 'It is never shown again.'} A new
          one is saved in .env, as <code>{provider?.keyVariable}</code>.
        </small>
      </div>
      <div class="options">
        <div class="field">
          <label for="new-slot">Slot</label>
          <input id="new-slot" name="slot" type="text" placeholder={model?.kind} />
        </div>
        <div class="field">
          <label for="budget">Total budget</label>
          <input id="budget" name="budget" type="text" inputMode="decimal" placeholder="No change" />
        </div>
      </div>
      <label class="row">
        <input name="replace" type="checkbox" /> Replace the slot if it has a model already
      </label>
    </ConfirmDialog>
  );
}

interface SlotsViewProps {
  sessionId: string;
  status: Status;
  onChanged(): void;
}

export function SlotsView({ sessionId, status, onChanged }: SlotsViewProps): JSX.Element {
  const spending = useLoad(() => request<UsageReport>('GET', '/_studio/usage'), [], POLL_MS);
  const budgets = useLoad(() => loadBudgets(sessionId), [sessionId, status.version], POLL_MS);
  const [reloaded, setReloaded] = useState<ReloadReport>();
  const [isAdding, setAdding] = useState(false);
  const rereading = useOperation();
  const { slots, problems, textSlots, unapplied } = status;

  async function reload(add?: Addition): Promise<void> {
    setReloaded(undefined);
    setReloaded(await request<ReloadReport>('POST', '/_studio/config', { add }).finally(onChanged));
  }

  // What has not taken effect shows above every view already.
  const isNews = (message: string): boolean => !unapplied.includes(message);
  return (
    <>
      <PageHeader title="Slots and spending" summary="Checked offline. Keys show only as set or missing.">
        <Button icon="refresh" label="Reload" isBusy={rereading.busy} onClick={() => rereading.run(reload)} />
        <Button class="primary" icon="plus" label="Add a provider…" onClick={() => setAdding(true)} />
      </PageHeader>
      {isAdding && <AddProvider status={status} onAdd={reload} onClose={() => setAdding(false)} />}
      <div class="stack">
        <div class="live stack" role="status">
          {reloaded && <Reloaded {...reloaded} warnings={reloaded.warnings.filter(isNews)} />}
        </div>
        {isNews(messageOf(rereading.error)) && <Failure error={rereading.error} />}
        {slots.length > 0 ? (
          <SlotTable status={status} />
        ) : (
          <EmptyState icon="sliders" title="No slots">
            A slot is a table in llm.toml, such as <code>[covel.image]</code>, with a provider and a model.
          </EmptyState>
        )}
        {problems.map(({ severity, message }) => (
          <Notice key={message} tone={severity}>
            {message}
          </Notice>
        ))}
        {textSlots.length > 0 && (
          <p class="muted">
            Passed over as text models’ slots:{' '}
            <code>{textSlots.map((name) => `[covel.${name}]`).join(', ')}</code>. If one is meant for media,
            give it a tag, such as <code>tag = "image"</code>.
          </p>
        )}
        <h2 class="section-title">Budgets</h2>
        <Failure error={budgets.error} onRetry={budgets.reload} />
        {budgets.value && <BudgetTable budgets={budgets.value} />}
        <h2 class="section-title">Spending</h2>
        <Failure error={spending.error} onRetry={spending.reload} />
        {spending.value && <SpendingReport {...spending.value} />}
      </div>
    </>
  );
}
