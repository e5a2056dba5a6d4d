import type { JSX } from 'preact';
import type { MediaRef } from '../../../browser/index.js';
import type { PlannedTake, Take, TakeJob, TakeRequest } from '../../routes/page-data.js';
import type { PickedFile } from '../forms/field.js';
import { DownloadButton, saveText } from '../media/download.js';
import { kindOf, SessionMedia } from '../media/player.js';
import { CueList, SourceMark } from '../media/result.js';
import { IconButton, OnceButton } from '../ui/controls.js';
import { CopyCode } from '../ui/dialog.js';
import { formatCost } from '../ui/format.js';
import { type Operation, useInView, useOperation } from '../ui/hooks.js';
import { Failure, ProgressBar, Warnings } from '../ui/layout.js';
import { Resent, usePurchase } from './price.js';
import { codeFor, describeRequest } from './request-fields.js';
import { isMade, type Series, type Takes, twinOf } from './takes.js';

interface CardProps {
  series: Series;
  takes: Takes;
  onReference(file: PickedFile): void;
}

function requestFor({ kind, slot, input }: PlannedTake, take: TakeRequest['take']): TakeRequest {
  return { kind, slot, input, take };
}

/** Ends a download's name, so that no two files of a card share one. */
function suffixOf(take: Take, { entries }: Series, index = 0): string {
  const tries = entries.filter((entry) => entry.take === take.take && isMade(entry));
  const parts = [
    take.take > 1 && `take ${take.take}`,
    tries.indexOf(take) > 0 && `try ${tries.indexOf(take) + 1}`,
    take.refs.length > 1 && `${index + 1} of ${take.refs.length}`,
  ];
  return parts.filter(Boolean).join(', ');
}

function TakeFigure({ take, series, onReference }: CardProps & { take: Take }): JSX.Element {
  const { refs, transcript, cues, cost } = take;
  const { title, files } = describeRequest(take);
  const twin = twinOf(take, series);
  const recording = transcript !== undefined && files[0];

  function toolsFor(file: MediaRef, index: number): JSX.Element {
    const picked = { id: file.id, mime: file.mime, size: file.size, name: `Take ${take.take} of ${title}` };
    return (
      <>
        {kindOf(file.mime) === 'image' && (
          <IconButton icon="edit" label="Use as reference" onClick={() => onReference(picked)} />
        )}
        <DownloadButton file={{ ...file, name: title, suffix: suffixOf(take, series, index) }} isCompact />
      </>
    );
  }

  return (
    <figure class={refs.length > 1 ? 'take tight batch' : 'take tight'} aria-label={`Take ${take.take}`}>
      {refs.map((file, index) => (
        <div key={index}>
          <SessionMedia file={file} name={title} suffix={suffixOf(take, series, index)} />
          {refs.length > 1 && <span class="tools">{toolsFor(file, index)}</span>}
        </div>
      ))}
      {recording && <SessionMedia file={recording.file} name={recording.label} />}
      {transcript !== undefined && <p class="transcript">{transcript || 'No speech was found.'}</p>}
      {cues && cues.length > 0 && (
        <CueList cues={cues} name={transcript ?? title} suffix={suffixOf(take, series)} />
      )}
      <Warnings warnings={take.warnings} />
      <figcaption class="row wrap">
        <span>Take {take.take}</span>
        {twin ? <span class="badge bad">same as take {twin.take}</span> : <SourceMark source={take.source} />}
        <small>{cost ? `Cost ${formatCost(cost)}` : ''}</small>
        <span class="tools">
          {refs.length === 1 && refs.map(toolsFor)}
          {transcript && (
            <IconButton
              icon="download"
              label="Download"
              onClick={() => saveText(transcript, transcript, 'txt')}
            />
          )}
          <CopyCode code={codeFor(take)} />
        </span>
      </figcaption>
    </figure>
  );
}

interface BuyingProps {
  takes: Takes;
  /** A card's buttons share it, so that one pays at a time. */
  task: Operation;
}

type JobProps = BuyingProps & { job: TakeJob };

function TryAgain({ job, takes, task }: JobProps): JSX.Element {
  const asked = requestFor(job.input, job.input.take);
  const { offer, isCurrent, price, buy, question } = usePurchase(takes, asked, {
    known: { ...job.input, cost: job.input.price },
    onStarted: () => takes.dismiss(job),
  });
  const press = (): void => task.run(() => buy(asked));
  return (
    <div class="row wrap">
      <OnceButton
        class="small"
        label={`Try again${price}`}
        isBusy={task.busy || !isCurrent}
        onClick={press}
      />
      <Resent offer={offer} />
      {question}
    </div>
  );
}

/** A take that is on its way, or that failed. */
function JobFigure(props: JobProps): JSX.Element {
  const { job, takes } = props;
  const { input, progress, error } = job;
  // Once it is sent it is paid for, and cancelling would only hide the result.
  const isUnsent = job.status === 'queued' || progress?.phase === 'queued';
  return (
    <figure class="take tight" aria-label={`Take ${input.take}`}>
      <Failure error={error?.error} />
      {error ? (
        <TryAgain {...props} />
      ) : (
        <ProgressBar progress={progress} onCancel={isUnsent ? () => takes.cancel(job) : undefined} />
      )}
      <figcaption class="row wrap">
        <span>Take {input.take}</span>
        <span class="tools">
          <CopyCode code={codeFor(input)} />
          {error && <IconButton icon="close" label="Dismiss" onClick={() => takes.dismiss(job)} />}
        </span>
      </figcaption>
    </figure>
  );
}

/** Why another take may be the same file again. The slot's earlier takes tell, and else its wire. */
function doubtOfVariety(series: Series, all: readonly Series[], acceptsSeed: boolean): string | undefined {
  const [{ kind, slot, model }] = series.entries;
  const repeats = all
    .filter(({ entries: [first] }) => first.slot === slot && first.model === model)
    .flatMap((one) =>
      one.entries
        .filter(isMade)
        .slice(1)
        .map((take) => twinOf(take, one) !== undefined),
    );
  if (repeats.includes(true))
    return `The slot “${slot}” has given the very same file for two takes, and will probably do so again.`;
  if (repeats.length > 0 || acceptsSeed || kind !== 'speech') return undefined;
  return `The slot “${slot}” takes no seed, and some voices say a text the same way every time. You may get the same file again.`;
}

function AnotherTake({ series, takes, task }: BuyingProps & { series: Series }): JSX.Element {
  const [first] = series.entries;
  const asked = requestFor(first, 'next');
  const prices = series.entries.flatMap((entry) => entry.price || (isMade(entry) && entry.cost) || []);
  const known = { ...first, cost: prices.length > 0 ? Math.max(...prices) : undefined };
  const { offer, isCurrent, price, buy, question } = usePurchase(takes, asked, { known });
  const doubt = offer && doubtOfVariety(series, takes.series ?? [], offer.acceptsSeed);
  return (
    <>
      <OnceButton
        class="small"
        icon="plus"
        label={`Another take${price}`}
        isBusy={task.busy || !isCurrent}
        onClick={() => task.run(() => buy(asked, doubt))}
      />
      {question}
    </>
  );
}

export function SeriesCard(props: CardProps): JSX.Element {
  const { series, takes } = props;
  const [first] = series.entries;
  const { title, facts, files } = describeRequest(first);
  const pictures = files.filter(({ file }) => kindOf(file.mime) === 'image');
  const task = useOperation();
  // Only a card near the screen asks for its price.
  const [card, isInView] = useInView<HTMLElement>();

  return (
    <article ref={card} class="card series stack">
      <header class="row apart">
        <div>
          <h2 class="clamp" title={title}>
            {title}
          </h2>
          <p class="muted clip">{facts.join(' · ')}</p>
        </div>
        {isInView && first.kind !== 'transcription' && (
          <AnotherTake series={series} takes={takes} task={task} />
        )}
      </header>
      {pictures.length > 0 && (
        <div class="row">
          <small>Made from</small>
          <ul class="inputs row wrap">
            {pictures.map(({ label, file }, index) => (
              <li key={index} title={label}>
                <SessionMedia file={file} name={label} />
              </li>
            ))}
          </ul>
        </div>
      )}
      <Failure error={task.error} />
      <div class={`takes ${first.kind}`}>
        {series.entries.map((entry) =>
          isMade(entry) ? (
            <TakeFigure key={`${entry.id} ${entry.askedAt}`} {...props} take={entry} />
          ) : (
            <JobFigure key={entry.id} job={entry.job} takes={takes} task={task} />
          ),
        )}
      </div>
    </article>
  );
}
