import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { type DisplayMedia, type MediaRef, UNAVAILABLE_URL } from '../../browser/index.js';
import { Dialog } from '../ui/dialog.js';
import { formatBytes } from '../ui/format.js';
import { Icon } from '../ui/icon.js';
import { useMediaClient } from './media-context.js';
import { kindOf, Player } from './player.js';
import { useInView } from './use-in-view.js';

interface SessionMediaProps {
  sessionId: string;
  file: MediaRef;
  name: string;
}

function useResolvedUrl(sessionId: string, file: MediaRef, isWanted: boolean): string | undefined {
  const client = useMediaClient();
  const [url, setUrl] = useState<string>();

  useEffect(() => {
    if (!isWanted) return;
    const controller = new AbortController();
    let held: DisplayMedia | undefined;
    client.resolve(sessionId, file, { signal: controller.signal }).then(
      (media) => {
        held = media;
        setUrl(media.url);
      },
      () => {},
    );
    return () => {
      controller.abort();
      held?.release();
      setUrl(undefined);
    };
  }, [client, sessionId, file.id, isWanted]);

  return url;
}

/** A session's file. A picture opens at full size. */
export function SessionMedia({ sessionId, file, name }: SessionMediaProps): JSX.Element {
  const [frame, isInView] = useInView<HTMLDivElement>();
  const url = useResolvedUrl(sessionId, file, isInView);
  const [isOpen, setOpen] = useState(false);
  const player = <Player url={url} mime={file.mime} name={name} />;
  const isPicture = kindOf(file.mime) === 'image' && url !== undefined && url !== UNAVAILABLE_URL;

  return (
    <div class="frame" ref={frame}>
      {isPicture ? (
        <button type="button" class="bare" title="View at full size" onClick={() => setOpen(true)}>
          {player}
        </button>
      ) : (
        player
      )}
      {isOpen && (
        <Dialog title={name} wide onClose={() => setOpen(false)}>
          <div class="stage">{player}</div>
          <div class="row end">
            <span class="muted">
              {file.mime} · {formatBytes(file.size)}
            </span>
            <a class="button" href={url} download={file.id.slice(0, 12)}>
              <Icon name="download" /> Download
            </a>
          </div>
        </Dialog>
      )}
    </div>
  );
}
