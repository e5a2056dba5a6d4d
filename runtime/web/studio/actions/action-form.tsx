import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { ActionSummary } from '../../../http/studio/page-data.js';
import { type Field, readFields } from '../forms/field.js';
import { FieldInput } from '../forms/field-input.js';
import { schemaFields } from '../forms/schema-fields.js';
import { Icon } from '../ui/icon.js';
import { Failure } from '../ui/notice.js';

const WHOLE_INPUT: Field = {
  name: 'input',
  label: 'Input',
  control: 'json',
  hint: 'This action does not name its fields. Give its input as JSON, if it needs any.',
};

interface ActionFormProps {
  action: ActionSummary;
  isBusy: boolean;
  onSubmit(input: unknown): void;
}

export function ActionForm({ action, isBusy, onSubmit }: ActionFormProps): JSX.Element {
  const [error, setError] = useState<unknown>();
  const fields = schemaFields(action.schema);

  function submit(event: JSX.TargetedSubmitEvent<HTMLFormElement>): void {
    event.preventDefault();
    if (isBusy) return;
    try {
      const values = readFields(fields ?? [WHOLE_INPUT], event.currentTarget);
      onSubmit(fields ? values : values.input);
      setError(undefined);
    } catch (failure) {
      setError(failure);
    }
  }

  return (
    <form class="stack" aria-label={action.id} onSubmit={submit}>
      {(fields ?? [WHOLE_INPUT]).map((field) => (
        <FieldInput key={field.name} field={field} />
      ))}
      <Failure error={error} />
      <button type="submit" class="primary" aria-disabled={isBusy}>
        <Icon name="bolt" /> Run
      </button>
    </form>
  );
}
