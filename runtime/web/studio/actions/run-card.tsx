import type { JSX } from 'preact';
import { SessionMedia } from '../media/session-media.js';
import { CacheMark } from '../ui/cache-mark.js';
import { CopyCode } from '../ui/copy-code.js';
import { Failure } from '../ui/notice.js';
import { ProgressBar } from '../ui/progress-bar.js';
import { toSource } from '../ui/to-source.js';
import { resultFiles } from './result-files.js';
import type { ActionRun } from './use-action-run.js';

function codeOf({ actionId, input }: ActionRun): string {
  const given = input === undefined ? [actionId] : [actionId, input];
  return `const result = await session.run(${given.map((value) => toSource(value)).join(', ')});`;
}

export function RunCard({ sessionId, run }: { sessionId: string; run: ActionRun }): JSX.Element {
  const files = resultFiles(run.result);
  return (
    <article class="card series">
      <header>
        <h2>{run.actionId}</h2>
        <CopyCode code={codeOf(run)} />
      </header>
      {run.state === 'running' && <ProgressBar progress={run.progress} onStop={run.stop} />}
      <Failure error={run.error} />
      {files.length > 0 && (
        <div class="takes mixed">
          {files.map(({ label, file, cached }, index) => (
            <figure key={index} class="take" aria-label={label}>
              <SessionMedia sessionId={sessionId} file={file} name={label} />
              <figcaption>
                <span class="clip">{label}</span>
                {cached !== undefined && <CacheMark cached={cached} />}
              </figcaption>
            </figure>
          ))}
        </div>
      )}
      {run.state === 'done' && (
        <details open={files.length === 0}>
          <summary>Result as JSON</summary>
          <pre>{JSON.stringify(run.result ?? null, null, 2)}</pre>
        </details>
      )}
    </article>
  );
}
