import type { JSX } from 'preact';
import { useId, useRef, useState } from 'preact/hooks';

const PATHS = {
  spark: 'M11 4l1.9 5.6L18.5 11.5l-5.6 1.9L11 19l-1.9-5.6L3.5 11.5l5.6-1.9zM19 3v4M17 5h4',
  bolt: 'M13 3L5 13.5h6L10 21l9-11h-6.5z',
  grid: 'M4 4h6.5v6.5H4zM13.5 4H20v6.5h-6.5zM4 13.5h6.5V20H4zM13.5 13.5H20V20h-6.5z',
  clip: 'M20 11.5l-7.8 7.8a5 5 0 01-7-7l8-8a3.3 3.3 0 014.7 4.7l-8 8a1.7 1.7 0 01-2.4-2.4L15 7.2',
  sliders: 'M4 7h9M17 7h3M4 17h3M11 17h9M13 4.5h4v5h-4zM7 14.5h4v5H7z',
  left: 'M15 5l-7 7 7 7',
  right: 'M9 5l7 7-7 7',
  plus: 'M12 5v14M5 12h14',
  close: 'M6 6l12 12M18 6L6 18',
  trash: 'M4 7h16M9.5 7V4h5v3M6.5 7l1 13h9l1-13',
  code: 'M8.5 7l-5 5 5 5M15.5 7l5 5-5 5',
  check: 'M5 12.5l4.5 4.5L19 7.5',
  refresh: 'M19.5 12a7.5 7.5 0 11-2.4-5.5L20 9M20 4v5h-5',
  download: 'M12 4v11M7.5 11l4.5 4.5 4.5-4.5M5 20h14',
  image: 'M4 5h16v14H4zM4 16l5-5 4 4 2.5-2.5L20 17M15.5 9h.01',
  audio: 'M4 10.5v3M8 7v10M12 4v16M16 8v8M20 10.5v3',
  video: 'M4 5h16v14H4zM10 9l5 3-5 3z',
  file: 'M6 3h8l4.5 4.5V21H6zM13.5 3v5h5',
  upload: 'M12 15V4M7.5 8.5L12 4l4.5 4.5M5 20h14',
  edit: 'M4 20l1-4.5L16.5 4 20 7.5 8.5 19zM14 6.5l3.5 3.5',
  missing: 'M5 6h14v12H5zM3 20L21 4',
} as const;

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): JSX.Element {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

interface ButtonProps extends Omit<JSX.ButtonHTMLAttributes<HTMLButtonElement>, 'onClick'> {
  icon?: IconName;
  label?: string;
  /** It looks disabled, but keeps the keyboard's focus. */
  isBusy?: boolean;
  onClick?(event: MouseEvent): void;
}

export function Button({ icon, label, isBusy, ...rest }: ButtonProps): JSX.Element {
  return (
    <button type="button" aria-disabled={isBusy} {...rest}>
      {icon && <Icon name={icon} />}
      {label}
    </button>
  );
}

export function IconButton({ label, ...rest }: ButtonProps): JSX.Element {
  return <Button class="quiet square" title={label} aria-label={label} {...rest} />;
}

/** About as long as the gap within a double click may be. */
const REST_MS = 500;

/** For what spends or deletes. A double click, a double tap or a held key presses it once. */
export function OnceButton({ isBusy = false, onClick, ...rest }: ButtonProps): JSX.Element {
  const [isResting, setResting] = useState(false);

  function press(event: MouseEvent): void {
    if (event.detail > 1 || isResting || isBusy) {
      event.preventDefault();
      return;
    }
    setResting(true);
    setTimeout(() => setResting(false), REST_MS);
    onClick?.(event);
  }

  return (
    <Button
      {...rest}
      isBusy={isBusy || isResting}
      onClick={press}
      onKeyDown={(event) => event.repeat && event.key === 'Enter' && event.preventDefault()}
    />
  );
}

interface FileButtonProps extends ButtonProps {
  accept?: string;
  multiple?: boolean;
  onFiles(...files: File[]): void;
}

export function FileButton({ accept, multiple, onFiles, ...rest }: FileButtonProps): JSX.Element {
  const chooser = useRef<HTMLInputElement>(null);

  function pick({ currentTarget }: JSX.TargetedEvent<HTMLInputElement>): void {
    if (currentTarget.files?.length) onFiles(...currentTarget.files);
    // So that the same file can be picked again.
    currentTarget.value = '';
  }

  return (
    <>
      <input ref={chooser} type="file" accept={accept} multiple={multiple} hidden onChange={pick} />
      <Button icon="upload" {...rest} onClick={() => chooser.current?.click()} />
    </>
  );
}

interface SelectProps<Value> extends Omit<JSX.SelectHTMLAttributes<HTMLSelectElement>, 'onChange'> {
  /** An option that has no label shows its value. */
  options: readonly (readonly [value: Value, label?: string])[];
  onChange(value: Value): void;
}

export function Select<Value extends string>({
  options,
  onChange,
  ...rest
}: SelectProps<Value>): JSX.Element {
  return (
    <select {...rest} onChange={(event) => onChange(event.currentTarget.value as Value)}>
      {options.map(([value, label = value]) => (
        <option key={value} value={value}>
          {label}
        </option>
      ))}
    </select>
  );
}

interface SegmentsProps<Value extends string> {
  label: string;
  options: Record<Value, string>;
  value: Value;
  onChange(value: Value): void;
}

export function Segments<Value extends string>(props: SegmentsProps<Value>): JSX.Element {
  const { label, options, value, onChange } = props;
  const name = useId();
  return (
    <fieldset class="segments">
      <legend class="spoken">{label}</legend>
      {(Object.keys(options) as Value[]).map((option) => (
        <label key={option}>
          <input type="radio" name={name} checked={option === value} onChange={() => onChange(option)} />
          {options[option]}
        </label>
      ))}
    </fieldset>
  );
}
