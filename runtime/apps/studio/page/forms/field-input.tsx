import type { JSX, RefObject } from 'preact';
import { useEffect, useId, useRef } from 'preact/hooks';
import { ApiError } from '../api/request.js';
import { Button, IconButton } from '../ui/controls.js';
import { focusSoon, useOperation } from '../ui/hooks.js';
import {
  type Field,
  type FieldValue,
  type FormValues,
  heldBy,
  own,
  type PickedFile,
  type Problems,
  type ScriptRow,
} from './field.js';
import { FileInput } from './file-input.js';

/** Enter alone makes a new line. With Ctrl or Command it sends the form, once however long it is held. */
export function submitOnModEnter(event: JSX.TargetedKeyboardEvent<HTMLTextAreaElement>): void {
  const isSend = event.key === 'Enter' && (event.ctrlKey || event.metaKey) && !event.repeat;
  if (isSend) event.currentTarget.form?.requestSubmit();
}

interface ScriptInputProps {
  rows: ScriptRow[];
  onChange(rows: ScriptRow[]): void;
}

function ScriptInput({ rows, onChange }: ScriptInputProps): JSX.Element {
  const list = useRef<HTMLUListElement>(null);

  function replace(next: ScriptRow[], focused: number): void {
    onChange(next);
    focusSoon(() => list.current?.querySelectorAll('textarea')[Math.min(focused, next.length - 1)]);
  }

  // In a dialogue, the next speaker is most often the one before the last.
  const add = (): void =>
    replace([...rows, { voice: (rows.at(-2) ?? rows[0])?.voice ?? '', text: '', pause: '' }], rows.length);

  return (
    <>
      <ul ref={list} class="script-lines">
        {rows.map((row, index) => {
          const bound = (part: keyof ScriptRow, label: string): object => ({
            'aria-label': `${label} of line ${index + 1}`,
            value: row[part],
            onInput: ({ currentTarget }: { currentTarget: { value: string } }) =>
              onChange(rows.with(index, { ...row, [part]: currentTarget.value })),
          });
          return (
            <li key={index}>
              <textarea
                {...bound('text', 'Words')}
                rows={2}
                placeholder="What is said"
                onKeyDown={submitOnModEnter}
              />
              <input {...bound('voice', 'Voice')} type="text" placeholder="Voice" />
              <input {...bound('pause', 'Pause')} type="text" inputMode="decimal" placeholder="Pause (s)" />
              {rows.length > 1 && (
                <IconButton
                  icon="close"
                  label={`Remove line ${index + 1}`}
                  onClick={() => replace(rows.toSpliced(index, 1), index)}
                />
              )}
            </li>
          );
        })}
      </ul>
      <Button class="small" icon="plus" label="Add a line" onClick={add} />
    </>
  );
}

/** What all the fields of a form share. */
export interface FormState {
  values: FormValues;
  problems?: Problems;
  onChange(name: string, value: FieldValue): void;
}

function Control({ field, id, state }: { field: Field; id: string; state: FormState }): JSX.Element {
  const { name, control, required, isNullWhenEmpty, initial, choices = [], example } = field;
  const held = heldBy(field, state.values);
  const change = (value: FieldValue): void => state.onChange(name, value);
  const shared = {
    id,
    'aria-invalid': Boolean(own(state.problems, name)),
    'aria-describedby': `${id}-problem ${id}-hint`,
  };
  const typed = {
    ...shared,
    value: String(held),
    'aria-required': required && !isNullWhenEmpty,
    onInput: ({ currentTarget }: { currentTarget: { value: string } }) => change(currentTarget.value),
  };

  switch (control) {
    case 'toggle':
      return <input {...shared} type="checkbox" checked={held === true} onChange={() => change(!held)} />;
    case 'choice':
      return (
        <select {...typed}>
          {(isNullWhenEmpty || (!required && initial === undefined)) && <option value="">Not set</option>}
          {choices.map((choice) => (
            <option key={choice} value={JSON.stringify(choice)}>
              {String(choice)}
            </option>
          ))}
        </select>
      );
    case 'file':
    case 'files':
      return <FileInput field={field} files={held as PickedFile[]} onChange={change} />;
    case 'script':
      return <ScriptInput rows={held as ScriptRow[]} onChange={change} />;
    case 'text':
    case 'json':
      return (
        <textarea
          {...typed}
          class={control === 'json' ? 'mono' : undefined}
          rows={required && !isNullWhenEmpty ? 4 : 2}
          placeholder={example}
          onKeyDown={submitOnModEnter}
        />
      );
    default:
      // A text input, because `type="number"` reports a typo such as "1,5" as empty, and the value would be dropped.
      return (
        <input
          {...typed}
          type="text"
          inputMode={control === 'line' ? 'text' : 'decimal'}
          placeholder={example}
        />
      );
  }
}

function FieldInput({ field, state }: { field: Field; state: FormState }): JSX.Element {
  const id = useId();
  const problem = own(state.problems, field.name);
  const isGroup = ['file', 'files', 'script'].includes(field.control);
  const Frame = isGroup ? 'fieldset' : 'div';
  return (
    <Frame class={`field ${field.control}`}>
      {isGroup ? <legend>{field.label}</legend> : <label for={id}>{field.label}</label>}
      <Control field={field} id={id} state={state} />
      {problem && (
        <small id={`${id}-problem`} class="problem" role="alert">
          {problem}
        </small>
      )}
      {field.hint && <small id={`${id}-hint`}>{field.hint}</small>}
    </Frame>
  );
}

export function Fields({ fields, ...state }: FormState & { fields: readonly Field[] }): JSX.Element[] {
  return fields.map((field) => <FieldInput key={field.name} field={field} state={state} />);
}

interface Submission {
  form: RefObject<HTMLFormElement>;
  busy: boolean;
  /** To show beside each field. */
  problems?: Problems;
  /** What went wrong that belongs to no field. */
  error: unknown;
  submit(event: Event): void;
  /** Forgets what went wrong. */
  clear(): void;
}

/** Sends a form. The first field that is refused gets the focus, and a problem goes once its value is edited. */
export function useSubmission(
  fields: readonly Field[],
  values: FormValues,
  send: () => Promise<void>,
): Submission {
  const form = useRef<HTMLFormElement>(null);
  const { busy, error, run, clear } = useOperation();
  const sent = useRef(values);
  const isField = (name: string): boolean => fields.some((field) => field.name === name);
  const isUnedited = (name: string): boolean =>
    isField(name) ? own(values, name) === own(sent.current, name) : values === sent.current;
  const refused = error instanceof ApiError ? error.fields : undefined;
  const problems =
    refused && Object.fromEntries(Object.entries(refused).filter(([name]) => isUnedited(name)));
  const withoutField = Object.entries(problems ?? {})
    .filter(([name]) => !isField(name))
    .map(([name, problem]) => (name ? `${name}: ${problem}` : problem));

  const unedited = values === sent.current ? error : undefined;

  useEffect(() => {
    const field = form.current?.querySelector('.field:has(> .problem)');
    field?.closest('details')?.setAttribute('open', '');
    field?.querySelector<HTMLElement>('input, textarea, select, button')?.focus();
    field?.scrollIntoView({ block: 'nearest' });
  }, [refused]);

  return {
    ...{ form, busy, problems, clear },
    error: problems ? withoutField.join(' ') || undefined : unedited,
    submit(event) {
      event.preventDefault();
      // The file picker opens inside the form, and Enter in its search box must not send that.
      if (form.current?.querySelector('dialog[open]')) return;
      sent.current = values;
      run(send);
    },
  };
}
