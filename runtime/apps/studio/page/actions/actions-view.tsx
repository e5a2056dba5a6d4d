import type { JSX } from 'preact';
import type { Cue } from '../../../../../sdk/requests.js';
import { resultParts } from '../../../../core/validation/find-refs.js';
import type { MediaRef } from '../../../browser/index.js';
import type { ActionSummary, StudioJob } from '../../routes/page-data.js';
import { request, sessionPath } from '../api/request.js';
import { isUnfinished, useJobs } from '../api/use-jobs.js';
import { type Field, type FieldValue, type FormValues, readForm, schemaFields } from '../forms/field.js';
import { Fields, useSubmission } from '../forms/field-input.js';
import { DownloadButton } from '../media/download.js';
import { SessionMedia } from '../media/player.js';
import { CueList, SOURCES, type Source, SourceMark } from '../media/result.js';
import { draftKeyOf, type SessionViewProps, useDraft, useSessionId } from '../shell/drafts.js';
import { IconButton, OnceButton, Select } from '../ui/controls.js';
import { CopyCode } from '../ui/dialog.js';
import { toSource } from '../ui/format.js';
import { useLoad, useReveal, useWindowEvent } from '../ui/hooks.js';
import { EmptyState, Failure, PageHeader, ProgressBar, Warnings } from '../ui/layout.js';

interface ResultFile {
  /** Where in the result it is. */
  label: string;
  file: MediaRef;
  /** These two are known where the action handed back a whole `generate` result. */
  source?: Source;
  cues?: Cue[];
}

type Members = Record<string, unknown>;

function isCue(value: unknown): value is Cue {
  const { start, end, text, voice = '' } = Object(value);
  return [start, end].every(Number.isFinite) && typeof text === 'string' && typeof voice === 'string';
}

function originOf({ source, cached, cues }: Members): Pick<ResultFile, 'source' | 'cues'> {
  const told = Object.keys(SOURCES).find((known) => known === source) as Source | undefined;
  return {
    source: told ?? (typeof cached === 'boolean' ? (cached ? 'store' : 'provider') : undefined),
    cues: Array.isArray(cues) && cues.length > 0 && cues.every(isCue) ? cues : undefined,
  };
}

/** Every ref in an action's result, in the order written. */
function resultFiles(result: unknown): ResultFile[] {
  return resultParts(result).flatMap(({ name: label = 'result', refs, holder }) =>
    refs
      .filter(({ size }) => typeof size === 'number')
      .map((file) => ({ label, file, ...(holder && originOf(holder)) })),
  );
}

/** The texts in every `warnings` of an action's result, each after the name of its part. */
function resultWarnings(value: unknown, label?: string): string[] {
  if (typeof value !== 'object' || value === null) return [];
  if (Array.isArray(value)) return value.flatMap((item) => resultWarnings(item, label));
  return Object.entries(value).flatMap(([key, member]) => {
    if (key !== 'warnings') return resultWarnings(member, key);
    const texts = [member].flat().filter((warning) => typeof warning === 'string');
    return texts.map((text) => (label ? `${label}: ${text}` : text));
  });
}

interface RunCardProps {
  run: StudioJob;
  onCancel(): void;
  onDismiss(): void;
}

function codeFor({ action, input }: StudioJob): string {
  const given = input === undefined ? [action] : [action, input];
  return `const result = await session.run(${given.map((value) => toSource(value)).join(', ')});`;
}

/** Enough of the input to tell one run from another. */
function summaryOf(input: unknown): string {
  const plain = Object.entries(typeof input === 'object' ? { ...input } : { input }).filter(
    ([, value]) => typeof value !== 'object',
  );
  return plain.map(([name, value]) => `${name}: ${value}`).join(' · ');
}

function RunCard({ run, onCancel, onDismiss }: RunCardProps): JSX.Element {
  const files = resultFiles(run.result);

  /** Numbers the files that share a label, so that each is saved under its own name. */
  function suffixOf(index: number): string {
    const earlier = files.slice(0, index).filter(({ label }) => label === files[index]?.label);
    return earlier.length > 0 ? `${earlier.length + 1}` : '';
  }

  return (
    <article class="card series stack">
      <header class="row apart">
        <div>
          <h2>{run.action}</h2>
          <p class="muted clip">{summaryOf(run.input)}</p>
        </div>
        <span class="tools">
          <CopyCode code={codeFor(run)} />
          {run.error && <IconButton icon="close" label="Dismiss" onClick={onDismiss} />}
        </span>
      </header>
      {isUnfinished(run) && <ProgressBar progress={run.progress} onCancel={onCancel} />}
      <Failure error={run.error?.error} />
      <Warnings warnings={resultWarnings(run.result)} />
      {files.length > 0 && (
        <div class="takes mixed">
          {files.map(({ label, file, source, cues }, index) => (
            <figure key={index} class="take tight" aria-label={label}>
              <SessionMedia file={file} name={label} suffix={suffixOf(index)} />
              {cues && <CueList cues={cues} name={label} />}
              <figcaption class="row wrap">
                <span class="clip">{label}</span>
                {source && <SourceMark source={source} />}
                <span class="tools">
                  <DownloadButton file={{ ...file, name: label, suffix: suffixOf(index) }} isCompact />
                </span>
              </figcaption>
            </figure>
          ))}
        </div>
      )}
      {run.status === 'done' && (
        <details open={files.length === 0}>
          <summary>Result as JSON</summary>
          <pre>{JSON.stringify(run.result ?? null, null, 2)}</pre>
        </details>
      )}
    </article>
  );
}

const WHOLE_INPUT: Field = {
  name: '',
  label: 'Input',
  control: 'json',
  hint: 'This action does not name its fields. Give its input as JSON, if it needs any.',
};

interface ActionFormProps {
  action: ActionSummary;
  onSubmit(input: unknown): Promise<void>;
}

function ActionForm({ action, onSubmit }: ActionFormProps): JSX.Element {
  const named = schemaFields(action.schema);
  const fields = named ?? [WHOLE_INPUT];
  const [values, update] = useDraft<FormValues>(draftKeyOf(useSessionId(), `action ${action.id}`), {});
  const { form, busy, problems, error, submit } = useSubmission(fields, values, async () => {
    const input = readForm(fields, values);
    await onSubmit(named ? input : input[WHOLE_INPUT.name]);
  });
  const setValue = (name: string, value: FieldValue): void => update({ [name]: value });

  return (
    <form ref={form} class="stack" aria-label={action.id} onSubmit={submit}>
      <Fields {...{ fields, values, problems }} onChange={setValue} />
      <Failure error={error} />
      <OnceButton type="submit" class="primary" icon="bolt" label="Run" isBusy={busy} />
      <small>
        The plugin decides what it asks for, so a run has no price beforehand. Budgets still hold.
      </small>
    </form>
  );
}

export function ActionsView({ status, isShown }: SessionViewProps): JSX.Element {
  const sessionId = useSessionId();
  const path = `/_studio${sessionPath(sessionId)}/jobs`;
  const { value: earlier, error, reload } = useLoad(() => request<StudioJob[]>('GET', path), [isShown]);
  useWindowEvent('focus', reload);
  const enabled = status.sessions.find(({ id }) => id === sessionId)?.plugins;
  const actions = status.actions.filter(
    ({ id }) => enabled?.some((plugin) => id.startsWith(`${plugin}/`)) ?? true,
  );
  const runs = useJobs(earlier);
  const [{ chosen }, update] = useDraft(draftKeyOf(sessionId, 'actions'), { chosen: '' });
  const [results, reveal] = useReveal();
  const action = actions.find(({ id }) => id === chosen) ?? actions[0];
  const options = actions.map(({ id }) => [id] as const);
  const [latest] = runs.jobs;

  async function start(id: string, input: unknown = {}): Promise<void> {
    const isSame = (run: StudioJob): boolean =>
      run.action === id && JSON.stringify(run.input) === JSON.stringify(input);
    if (!runs.jobs.filter(isUnfinished).some(isSame)) await runs.start(id, input);
    reveal();
  }

  function dismiss(run: StudioJob): void {
    results.current?.focus({ preventScroll: true });
    runs.dismiss(run);
  }

  return (
    <>
      <PageHeader title="Actions" summary="Run what the plugins of this session offer." />
      <Failure error={error ?? runs.error} onRetry={reload} />
      {actions.length === 0 && (
        <EmptyState icon="bolt" title="No plugin here has an action">
          List one under <code>[mediawire] plugins</code> in llm.toml.
        </EmptyState>
      )}
      {action && (
        <div class="split">
          <div class="card stack">
            <div class="field">
              <label for="action">Action</label>
              <Select
                id="action"
                options={options}
                value={action.id}
                onChange={(id) => update({ chosen: id })}
              />
              {action.description && <small>{action.description}</small>}
            </div>
            <ActionForm key={action.id} action={action} onSubmit={(input) => start(action.id, input)} />
          </div>
          <section ref={results} class="stack" aria-label="Results" tabIndex={-1}>
            {!latest && (
              <EmptyState icon="bolt" title="Nothing has run yet">
                Fill in the form. What the action returns appears here, and stays for a week.
              </EmptyState>
            )}
            {isShown &&
              runs.jobs.map((run) => (
                <RunCard
                  key={run.id}
                  run={run}
                  onCancel={() => runs.cancel(run)}
                  onDismiss={() => dismiss(run)}
                />
              ))}
          </section>
        </div>
      )}
      <p class="spoken" role="status">
        {latest?.status === 'done' && <span key={latest.id}>The action has finished.</span>}
      </p>
    </>
  );
}
