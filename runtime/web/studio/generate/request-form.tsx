import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { SlotSummary } from '../../../config/slot.js';
import type { SlotReport, TakeRequest } from '../../../http/studio/page-data.js';
import { readFields } from '../forms/field.js';
import { FieldInput } from '../forms/field-input.js';
import { EmptyState } from '../ui/empty-state.js';
import { Icon } from '../ui/icon.js';
import { Notice } from '../ui/notice.js';
import { REQUEST_FIELDS } from './request-fields.js';

interface RequestFormProps {
  report: SlotReport;
  onSubmit(request: TakeRequest, model: string): void;
}

function takesPrompts(slot: SlotSummary): slot is SlotSummary & Pick<TakeRequest, 'kind'> {
  return slot.kind !== undefined && slot.kind in REQUEST_FIELDS;
}

export function RequestForm({ report, onSubmit }: RequestFormProps): JSX.Element {
  const [chosen, setChosen] = useState<string>();
  const slots = report.slots.filter(takesPrompts);
  const slot = slots.find(({ name }) => name === chosen) ?? slots[0];
  if (!slot) {
    return (
      <EmptyState icon="sliders" title="No slot can generate">
        Add an image, speech or music slot to llm.toml. <a href="#slots">Slots</a> lists what is wrong.
      </EmptyState>
    );
  }

  const { name, kind, provider, model = '' } = slot;
  const fields = REQUEST_FIELDS[kind];
  const [words, ...options] = fields;
  const errors = report.problems.filter((problem) => problem.slot === name && problem.severity === 'error');

  function submit(event: JSX.TargetedSubmitEvent<HTMLFormElement>): void {
    event.preventDefault();
    onSubmit({ kind, slot: name, input: readFields(fields, event.currentTarget), take: 1 }, model);
  }

  return (
    <form class="card stack" aria-label="Request" onSubmit={submit}>
      <div class="field">
        <label for="slot">Slot</label>
        <select id="slot" value={name} onChange={(event) => setChosen(event.currentTarget.value)}>
          {slots.map((option) => (
            <option key={option.name} value={option.name}>
              {option.name === option.kind ? option.name : `${option.name} (${option.kind})`}
            </option>
          ))}
        </select>
        <small>
          {provider === 'offline'
            ? `Offline: this makes a placeholder, not a model's work.`
            : [provider, model].filter(Boolean).join(' · ')}
        </small>
      </div>
      {errors.map(({ message }) => (
        <Notice key={message} tone="warning">
          {message}
        </Notice>
      ))}
      <FieldInput field={words} />
      <details key={kind} onInvalidCapture={(event) => event.currentTarget.setAttribute('open', '')}>
        <summary>Options</summary>
        <div class="options">
          {options.map((field) => (
            <FieldInput key={field.name} field={field} />
          ))}
        </div>
      </details>
      <button type="submit" class="primary">
        <Icon name="spark" /> Generate
      </button>
    </form>
  );
}
