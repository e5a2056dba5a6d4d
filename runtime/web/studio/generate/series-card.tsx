import type { JSX } from 'preact';
import { Icon } from '../ui/icon.js';
import { REQUEST_FIELDS } from './request-fields.js';
import type { Series } from './series.js';
import { TakeFigure } from './take-figure.js';
import type { Takes } from './use-takes.js';

interface SeriesCardProps {
  sessionId: string;
  series: Series;
  generate: Takes['generate'];
}

export function SeriesCard({ sessionId, series: { entries }, generate }: SeriesCardProps): JSX.Element {
  const [first] = entries;
  const { kind, slot, model } = first;
  const { [REQUEST_FIELDS[kind][0].name]: words, ...options } = first.input;
  const facts = [slot, model, ...Object.entries(options).map(([name, value]) => `${name}: ${value}`)];
  const take = (entries.at(-1) ?? first).take + 1;

  return (
    <article class="card series">
      <header>
        <div>
          <h2>{String(words)}</h2>
          <p class="muted clip">{facts.filter(Boolean).join(' · ')}</p>
        </div>
        <button type="button" class="small" onClick={() => generate({ ...first, take }, model)}>
          <Icon name="plus" /> Another take
        </button>
      </header>
      <div class={`takes ${kind}`}>
        {entries.map((entry) => (
          <TakeFigure
            key={entry.take}
            sessionId={sessionId}
            entry={entry}
            words={String(words)}
            onRetry={() => generate(entry, model)}
          />
        ))}
      </div>
    </article>
  );
}
