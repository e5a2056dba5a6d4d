import type { JSX } from 'preact';
import { useRef } from 'preact/hooks';
import type { Cue, GenerateResult } from '../../../../../sdk/requests.js';
import { toSubtitles } from '../../../../../sdk/subtitles.js';
import { Button } from '../ui/controls.js';
import { formatClock, formatCount } from '../ui/format.js';
import { type Download, saveText } from './download.js';

export type Source = GenerateResult['source'];

export const SOURCES: Record<Source, [label: string, tone: string, meaning: string]> = {
  provider: ['generated', 'fresh', 'This call went to the provider'],
  resumed: ['collected', 'fresh', 'An earlier call paid for this, and left before it was ready'],
  store: ['cached', 'good', 'It had been made already, so it was not paid for again'],
  pack: ['from a pack', 'good', 'The plugin ships this file'],
};

export function SourceMark({ source }: { source: Source }): JSX.Element {
  const [label, tone, meaning] = SOURCES[source];
  return (
    <span class={`badge ${tone}`} title={meaning}>
      {label}
    </span>
  );
}

/** A cue for each word is too many to show unasked. */
const MOST_SHOWN_OPEN = 12;

interface CueListProps extends Pick<Download, 'name' | 'suffix'> {
  cues: readonly Cue[];
}

/** What is said when. A time plays the clip of the same figure from there. */
export function CueList({ cues, name, suffix }: CueListProps): JSX.Element {
  const list = useRef<HTMLDetailsElement>(null);

  function playFrom(seconds: number): void {
    const player = list.current?.closest('figure')?.querySelector('audio');
    if (!player) return;
    player.currentTime = seconds;
    player.play().catch(() => {});
  }

  const save = (format: 'srt' | 'vtt'): void => saveText(toSubtitles(cues, format), name, format, suffix);

  return (
    <details ref={list} class="cues" open={cues.length <= MOST_SHOWN_OPEN}>
      <summary>{formatCount(cues.length, 'cue')}</summary>
      <ul aria-label="Cues">
        {cues.map(({ start, text, voice }, index) => (
          <li key={index} class="row">
            <Button
              class="quiet small mono"
              label={formatClock(start)}
              aria-label={`Play from ${formatClock(start)}`}
              onClick={() => playFrom(start)}
            />
            <p>
              {voice && <strong>{voice} </strong>}
              {text}
            </p>
          </li>
        ))}
      </ul>
      <div class="row">
        <Button class="small" icon="download" label="SRT" onClick={() => save('srt')} />
        <Button class="small" icon="download" label="VTT" onClick={() => save('vtt')} />
      </div>
    </details>
  );
}
