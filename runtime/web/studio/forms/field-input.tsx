import type { JSX } from 'preact';
import { useId } from 'preact/hooks';
import type { Field } from './field.js';
import { submitOnModEnter } from './submit-on-mod-enter.js';

function Control({ field, id }: { field: Field; id: string }): JSX.Element {
  const { name, control, required, initial, choices = [], example, hint, min, max } = field;
  const shared = { id, name, required, 'aria-describedby': hint && `${id}-hint` };
  const text = initial === undefined ? undefined : String(initial);

  switch (control) {
    case 'toggle':
      return <input {...shared} type="checkbox" required={false} defaultChecked={initial === true} />;
    case 'choice':
      return (
        <select {...shared}>
          {!required && initial === undefined && <option value="">Not set</option>}
          {choices.map((choice, index) => (
            <option key={choice} value={index} {...{ defaultSelected: choice === initial }}>
              {String(choice)}
            </option>
          ))}
        </select>
      );
    case 'integer':
    case 'number': {
      const range = { min, max, step: control === 'integer' ? 1 : 'any' };
      return <input {...shared} {...range} type="number" placeholder={example} defaultValue={text} />;
    }
    case 'line':
      return <input {...shared} type="text" placeholder={example} defaultValue={text} />;
    default:
      return (
        <textarea
          {...shared}
          class={control === 'json' ? 'mono' : undefined}
          rows={required ? 4 : 2}
          placeholder={example}
          defaultValue={control === 'json' ? JSON.stringify(initial) : text}
          onKeyDown={submitOnModEnter}
        />
      );
  }
}

export function FieldInput({ field }: { field: Field }): JSX.Element {
  const id = useId();
  return (
    <div class={`field ${field.control}`}>
      <label for={id}>{field.label}</label>
      <Control field={field} id={id} />
      {field.hint && <small id={`${id}-hint`}>{field.hint}</small>}
    </div>
  );
}
