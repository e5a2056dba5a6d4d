import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { FileRef } from '../../../../sdk/file-store.js';
import { UNAVAILABLE_URL } from '../../browser/index.js';
import { useMediaClient } from '../media/media-context.js';
import { kindOf, Player } from '../media/player.js';
import { useInView } from '../media/use-in-view.js';

export function Attachment({ file: { fileId, name, mimeType } }: { file: FileRef }): JSX.Element {
  const client = useMediaClient();
  const [figure, isInView] = useInView<HTMLElement>();
  const [url, setUrl] = useState<string>();

  useEffect(() => {
    if (!isInView) return;
    void client.mediaUrl(fileId).then(setUrl);
    return () => client.releaseMediaUrl(fileId);
  }, [client, fileId, isInView]);

  const kind = kindOf(mimeType);
  return (
    <figure ref={figure} class={`attachment ${kind}`}>
      <Player url={url} mime={mimeType} name={name} />
      {(kind !== 'file' || url === UNAVAILABLE_URL) && <figcaption class="muted clip">{name}</figcaption>}
    </figure>
  );
}
