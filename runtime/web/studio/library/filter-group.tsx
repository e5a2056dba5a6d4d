import type { JSX } from 'preact';

interface FilterGroupProps<Value extends string> {
  label: string;
  options: Record<Value, string>;
  value: Value;
  onChange(value: Value): void;
}

export function FilterGroup<Value extends string>(props: FilterGroupProps<Value>): JSX.Element {
  const { label, options, value, onChange } = props;
  return (
    <fieldset class="segments">
      <legend class="spoken">{label}</legend>
      {(Object.keys(options) as Value[]).map((option) => (
        <label key={option}>
          <input type="radio" name={label} checked={option === value} onChange={() => onChange(option)} />
          {options[option]}
        </label>
      ))}
    </fieldset>
  );
}
