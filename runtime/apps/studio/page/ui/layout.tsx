import type { ComponentChildren, JSX } from 'preact';
import { messageOf } from '../../../../../sdk/errors.js';
import type { Progress } from '../../../../../sdk/requests.js';
import { Button, Icon, type IconName, OnceButton } from './controls.js';
import { withReadableSizes } from './format.js';

interface PageHeaderProps {
  title: string;
  summary: ComponentChildren;
  children?: ComponentChildren;
}

export function PageHeader({ title, summary, children }: PageHeaderProps): JSX.Element {
  return (
    <header class="page-header row wrap apart">
      <div>
        <h1>{title}</h1>
        <p class="muted">{summary}</p>
      </div>
      {children && <div class="row">{children}</div>}
    </header>
  );
}

interface EmptyStateProps {
  icon: IconName;
  title: string;
  children: ComponentChildren;
}

export function EmptyState({ icon, title, children }: EmptyStateProps): JSX.Element {
  return (
    <div class="empty">
      <Icon name={icon} />
      <h2>{title}</h2>
      <p>{children}</p>
    </div>
  );
}

interface TermsProps {
  /** Headline numbers in a row, or facts below one another. */
  look: 'figures' | 'facts';
  /** By their labels. An empty one is left out. */
  values: Record<string, ComponentChildren>;
}

export function Terms({ look, values }: TermsProps): JSX.Element {
  const given = Object.entries(values).filter(([, value]) => value);
  return (
    <dl class={look}>
      {given.map(([label, value]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export interface Column<Row> {
  title: string;
  isNumeric?: boolean;
  cell(row: Row): ComponentChildren;
}

interface TableProps<Row> {
  label: string;
  columns: readonly Column<Row>[];
  rows: readonly Row[];
}

/** On a narrow screen each row becomes a block, whose cells are labelled from `data-title`. */
export function Table<Row>({ label, columns, rows }: TableProps<Row>): JSX.Element {
  const classOf = ({ isNumeric }: Column<Row>): string | undefined => (isNumeric ? 'numeric' : undefined);
  return (
    <div class="card table">
      <table aria-label={label}>
        <thead>
          <tr>
            {columns.map((column) => (
              <th key={column.title} scope="col" class={classOf(column)}>
                {column.title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, index) => (
            <tr key={index}>
              {columns.map((column) => (
                <td key={column.title} data-title={column.title} class={classOf(column)}>
                  <span>{column.cell(row) || '–'}</span>
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

interface NoticeProps {
  tone: 'error' | 'warning' | 'info';
  children: ComponentChildren;
}

export function Notice({ tone, children }: NoticeProps): JSX.Element {
  return (
    <div class={`notice row wrap apart ${tone}`} role={tone === 'error' ? 'alert' : undefined}>
      {children}
    </div>
  );
}

export function Warnings({ warnings }: { warnings: readonly string[] }): JSX.Element {
  return (
    <>
      {[...new Set(warnings)].map((warning) => (
        <Notice key={warning} tone="warning">
          {withReadableSizes(warning)}
        </Notice>
      ))}
    </>
  );
}

/** Renders nothing while there is no error. */
export function Failure({ error, onRetry }: { error: unknown; onRetry?: () => void }): JSX.Element | null {
  if (error === undefined) return null;
  return (
    <Notice tone="error">
      <p>{withReadableSizes(messageOf(error))}</p>
      {onRetry && <OnceButton label="Try again" onClick={onRetry} />}
    </Notice>
  );
}

const PHASES: Record<Progress['phase'], string> = {
  queued: 'Waiting for its turn',
  submitted: 'Sent to the provider',
  polling: 'The provider is working',
  saving: 'Saving',
};

interface ProgressBarProps {
  progress?: Progress;
  /** Absent where cancelling would save nothing. */
  onCancel?(): void;
}

export function ProgressBar({ progress, onCancel }: ProgressBarProps): JSX.Element {
  const percent = progress?.percent;
  return (
    <div class="working sunken">
      <p role="status">
        {progress ? PHASES[progress.phase] : 'Starting'}
        {percent !== undefined && ` · ${Math.round(percent)}%`}
      </p>
      {/* The key makes a new element, since one that has had a value cannot be made indeterminate again. */}
      <progress key={percent === undefined} aria-label="Progress" max={100} value={percent} />
      <small>It goes on if you leave this page.</small>
      {onCancel && <Button class="quiet small" label="Cancel" onClick={onCancel} />}
    </div>
  );
}

/** A name that may wrap after each of its slashes. */
export function PathName({ name }: { name: string }): JSX.Element {
  return (
    <>{name.split('/').flatMap((part, index) => (index === 0 ? [part] : ['/', <wbr key={index} />, part]))}</>
  );
}
