import type { JSX } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { MediaKind } from '../../../../../sdk/requests.js';
import type { SlotSummary } from '../../../../core/config/slot.js';
import type { TakeJob, TakeRequest } from '../../routes/page-data.js';
import { type Field, type FieldValue, type FormValues, type PickedFile, readForm } from '../forms/field.js';
import { Fields, type FormState, useSubmission } from '../forms/field-input.js';
import { draftKeyOf, type SessionViewProps, useDraft, useSessionId } from '../shell/drafts.js';
import { Button, OnceButton, Segments, Select } from '../ui/controls.js';
import { focusSoon, useReveal } from '../ui/hooks.js';
import { EmptyState, Failure, PageHeader, Warnings } from '../ui/layout.js';
import { EstimateLine, usePurchase } from './price.js';
import { KIND_FORMS, SCRIPT } from './request-fields.js';
import { SeriesCard } from './series-card.js';
import { type Takes, useTakes } from './takes.js';

type UsableSlot = SlotSummary & { kind: MediaKind };

interface Draft {
  slot: string;
  isScript: boolean;
  /** Each kind has its own, so that no option that is out of sight follows a change of slot. */
  values: Partial<Record<MediaKind, FormValues>>;
}

const FIRST_DRAFT: Draft = { slot: '', isScript: false, values: {} };

const pictureField = ({ kind }: UsableSlot): Field | undefined =>
  KIND_FORMS[kind].main.find(({ accept }) => accept === 'image');

interface RequestFormProps extends SessionViewProps {
  slot: UsableSlot;
  /** Those to choose from. */
  slots: readonly UsableSlot[];
  draft: Draft;
  takes: Takes;
  onChoose(change: Partial<Draft>): void;
  onEdit(name: string, value: FieldValue): void;
  onStarted(): void;
}

/** One object, since a form knows an edit by its values being another. */
const NO_VALUES: FormValues = {};

const optionFor = ({ name, kind }: UsableSlot): [string, string] => [
  name,
  name === kind ? name : `${name} (${kind})`,
];

const SPEECH_MODES = { single: 'One voice', script: 'Script' };

function unlessUnreadable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

function RequestForm(props: RequestFormProps): JSX.Element {
  const { isShown, slot, slots, draft, status, takes, onChoose, onEdit, onStarted } = props;
  const { name, kind, provider, model } = slot;
  const values = draft.values[kind] ?? NO_VALUES;
  const isScript = draft.isScript && kind === 'speech';
  const { options } = KIND_FORMS[kind];
  const main = isScript ? [SCRIPT] : KIND_FORMS[kind].main;
  const fields = [...main, ...options];
  const read = (): TakeRequest => ({ kind, slot: name, input: readForm(fields, values), take: 1 });
  const asked = isShown ? unlessUnreadable(read) : undefined;
  const purchase = usePurchase(takes, asked, { onStarted });
  const send = async (): Promise<void> => purchase.buy(read());
  const { form, busy, problems, error, submit, clear } = useSubmission(fields, values, send);

  const state: FormState = { values, problems, onChange: onEdit };
  const errors = status.problems.filter((problem) => problem.slot === name && problem.severity === 'error');
  const verb = kind === 'transcription' ? 'Transcribe' : 'Generate';
  const optionCount = Object.keys(unlessUnreadable(() => readForm(options, values)) ?? {}).length;

  function chooseSlot(chosen: string): void {
    onChoose({ slot: chosen });
    clear();
  }

  return (
    <>
      <form ref={form} class="card stack" aria-label="Request" onSubmit={submit}>
        <div class="field">
          <label for="slot">Slot</label>
          <Select id="slot" options={slots.map(optionFor)} value={name} onChange={chooseSlot} />
          <small>
            {provider === 'offline'
              ? `Offline: this makes a placeholder, not a model's work.`
              : [provider, model].filter(Boolean).join(' · ')}
          </small>
        </div>
        <Warnings warnings={errors.map(({ message }) => message)} />
        {errors.length > 0 && (
          <small>
            Mend it in llm.toml or .env, or add the provider in <a href="#slots">Slots</a>.
          </small>
        )}
        {kind === 'speech' && (
          <Segments
            label="Speakers"
            options={SPEECH_MODES}
            value={isScript ? 'script' : 'single'}
            onChange={(mode) => onChoose({ isScript: mode === 'script' })}
          />
        )}
        <Fields fields={main} {...state} />
        <details key={kind}>
          <summary>Options {optionCount > 0 && <span class="badge good">{optionCount} set</span>}</summary>
          <div class="options">
            <Fields fields={options} {...state} />
          </div>
        </details>
        <Failure error={error} />
        <div class="row wrap submit">
          <OnceButton
            type="submit"
            class="primary"
            icon="spark"
            label={verb + purchase.price}
            isBusy={busy}
          />
          {isShown && <EstimateLine slot={name} isBroken={errors.length > 0} purchase={purchase} />}
        </div>
      </form>
      {purchase.question}
    </>
  );
}

const SERIES_PER_STEP = 20;

export function GenerateView(props: SessionViewProps): JSX.Element {
  const { status, isShown } = props;
  const [draft, update] = useDraft(draftKeyOf(useSessionId(), 'generate'), FIRST_DRAFT);
  const slots = status.slots.filter((slot): slot is UsableSlot => slot.kind !== undefined);
  const slot = slots.find(({ name }) => name === draft.slot) ?? slots[0];
  const takes = useTakes(props);
  const [count, setCount] = useState(SERIES_PER_STEP);
  const [results, reveal] = useReveal();
  const side = useRef<HTMLDivElement>(null);
  const { series } = takes;
  const latest = takes.jobs.find(({ result }) => result);

  function edit({ name: slot, kind }: UsableSlot, name: string, value: FieldValue): void {
    update(({ values }) => ({ slot, values: { ...values, [kind]: { ...values[kind], [name]: value } } }));
  }

  /** Makes a picture the form's only one, and moves to a slot that takes one if need be. */
  function editPicture(file: PickedFile): void {
    const target = slot && pictureField(slot) ? slot : slots.find(({ kind }) => kind === 'image');
    const field = target && pictureField(target);
    if (target && field) edit(target, field.name, [file]);
    side.current?.scrollIntoView({ block: 'nearest' });
    focusSoon(() => side.current?.querySelector('textarea'));
  }

  function dismiss(job: TakeJob): void {
    results.current?.focus({ preventScroll: true });
    takes.dismiss(job);
  }

  return (
    <>
      <PageHeader
        title="Generate"
        summary="Ask again and it comes from the store. Another take is a new result."
      />
      <div class="split">
        <div ref={side} class="stack">
          {!slot && (
            <EmptyState icon="sliders" title="No slot can generate">
              Add a provider in <a href="#slots">Slots</a>, which also lists what is wrong with llm.toml.
            </EmptyState>
          )}
          {slot && (
            <RequestForm
              {...props}
              {...{ slot, slots, draft, takes }}
              onChoose={update}
              onEdit={(name, value) => edit(slot, name, value)}
              onStarted={reveal}
            />
          )}
        </div>
        <section ref={results} class="stack" aria-label="Takes" tabIndex={-1}>
          <Failure error={takes.error} onRetry={takes.reload} />
          {series?.length === 0 && (
            <EmptyState icon="spark" title="No takes yet">
              Choose a slot and describe what you want. Results stay here, with this session.
            </EmptyState>
          )}
          {isShown &&
            series
              ?.slice(0, count)
              .map((one) => (
                <SeriesCard
                  key={one.key}
                  series={one}
                  takes={{ ...takes, dismiss }}
                  onReference={editPicture}
                />
              ))}
          {series && series.length > count && (
            <Button label="Show earlier requests" onClick={() => setCount(count + SERIES_PER_STEP)} />
          )}
        </section>
      </div>
      <p class="spoken" role="status">
        {latest && <span key={latest.id}>{`Take ${latest.input.take} is ready.`}</span>}
      </p>
    </>
  );
}
