import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { randomId } from '../../../browser/follow-action.js';
import {
  createMediaClient,
  type DisplayMedia,
  type MediaRef,
  UNAVAILABLE_URL,
} from '../../../browser/index.js';
import { request, storedUrl } from '../api/request.js';
import { useSessionId } from '../shell/drafts.js';
import { Icon } from '../ui/controls.js';
import { Dialog } from '../ui/dialog.js';
import { formatBytes } from '../ui/format.js';
import { useInView } from '../ui/hooks.js';
import { type Download, DownloadButton } from './download.js';

export function kindOf(mime: string): 'image' | 'audio' | 'video' | 'file' {
  return (['image', 'audio', 'video'] as const).find((kind) => mime.startsWith(`${kind}/`)) ?? 'file';
}

export const thumbnailOf = (url: string): string => `${url}${url.includes('?') ? '&' : '?'}thumbnail`;

/** Pauses every other player when one starts. */
export function playOneAtATime(): void {
  function silenceOthers({ target }: Event): void {
    for (const player of document.querySelectorAll<HTMLMediaElement>('audio, video')) {
      if (player !== target) player.pause();
    }
  }
  document.addEventListener('play', silenceOthers, { capture: true });
}

type Fault = 'unavailable' | 'undecodable';

/** An element's error does not tell a missing file from one that the browser cannot decode, so this asks the server. */
function useFault(url: string | undefined): [Fault | undefined, onError: () => void] {
  const [failed, setFailed] = useState<{ url?: string; fault: Fault }>();

  function onError(): void {
    const isThere = url?.startsWith('/') ? request('HEAD', url) : Promise.resolve();
    isThere.then(
      () => setFailed({ url, fault: 'undecodable' }),
      () => setFailed({ url, fault: 'unavailable' }),
    );
  }
  if (url === UNAVAILABLE_URL) return ['unavailable', onError];
  return [failed?.url === url ? failed?.fault : undefined, onError];
}

function Unavailable(): JSX.Element {
  return (
    <div class="stand-in sunken minor">
      <Icon name="missing" /> Media unavailable
    </div>
  );
}

interface PlayerProps {
  /** Absent while it loads. */
  url?: string;
  mime: string;
  name: string;
  onEnded?(): void;
}

/** Shows a file in the way that its type allows. One that the browser cannot decode shows as its name. */
export function Player({ url, mime, name, onEnded }: PlayerProps): JSX.Element {
  const [fault, onError] = useFault(url);
  if (url === undefined) return <div class={`stand-in sunken loading ${kindOf(mime)}`} />;
  if (fault === 'unavailable') return <Unavailable />;

  const Kind = fault ? 'file' : kindOf(mime);
  if (Kind === 'image') return <img src={url} alt={name} onError={onError} />;
  if (Kind !== 'file') {
    return (
      <Kind src={url} onEnded={onEnded} controls preload="metadata" aria-label={name} onError={onError} />
    );
  }
  return (
    <p class="file-name row sunken">
      <Icon name="file" /> <span class="clip">{name}</span>
    </p>
  );
}

/** A stored picture's thumbnail. Anything else waits until it is opened. */
export function Cover({ file: { id, mime } }: { file: { id: string; mime: string } }): JSX.Element {
  const url = thumbnailOf(storedUrl(id));
  const [fault, onError] = useFault(url);
  if (fault === 'unavailable') return <Unavailable />;
  if (kindOf(mime) === 'image' && !fault) {
    return <img loading="lazy" decoding="async" src={url} alt="" onError={onError} />;
  }
  return (
    <div class="stand-in sunken minor">
      <Icon name={kindOf(mime)} /> <span class="clip">{mime}</span>
    </div>
  );
}

export const mediaClient = createMediaClient({
  onDiagnostic: (diagnostic) => console.warn('mediawire: display cache fault', diagnostic),
});

const RETRY_MS = 3000;

interface ZoomableProps {
  thumbnail: string;
  file: Download;
  facts: string;
  /** The picture at full size. */
  children: JSX.Element;
}

export function Zoomable({ thumbnail, file, facts, children }: ZoomableProps): JSX.Element {
  const [isOpen, setOpen] = useState(false);
  // A page reuses a picture that it has shown, whatever the headers say, even if its file has been deleted since.
  const [showing] = useState(randomId);
  return (
    <>
      <button type="button" class="bare" title="View at full size" onClick={() => setOpen(true)}>
        <Player url={`${thumbnail}=${showing}`} mime={file.mime} name={file.name} />
      </button>
      {isOpen && (
        <Dialog title={file.name} size="wide" onClose={() => setOpen(false)}>
          <div class="stage">{children}</div>
          <div class="row end">
            <span class="muted">{facts}</span>
            <DownloadButton file={file} />
          </div>
        </Dialog>
      )}
    </>
  );
}

interface SessionMediaProps {
  file: MediaRef;
  name: string;
  /** Ends the name that it is saved under. */
  suffix?: string;
}

/** Through the display cache. While the server is out of reach, it keeps trying. */
function CachedMedia({ file, name }: SessionMediaProps): JSX.Element {
  const sessionId = useSessionId();
  const [url, setUrl] = useState<string>();

  useEffect(() => {
    const controller = new AbortController();
    let held: DisplayMedia | undefined;
    function load(): void {
      mediaClient.resolve(sessionId, file, { signal: controller.signal }).then(
        (media) => {
          held = media;
          setUrl(media.url);
          if (media.unavailable === 'unreachable') setTimeout(load, RETRY_MS);
        },
        () => {},
      );
    }
    load();
    return () => {
      controller.abort();
      held?.release();
    };
  }, [sessionId, file.id]);

  return <Player url={url} mime={file.mime} name={name} />;
}

function Media(props: SessionMediaProps): JSX.Element {
  const { file, name, suffix } = props;
  const url = storedUrl(file.id);
  // A video can be gigabytes, so it plays from the server in ranges.
  if (kindOf(file.mime) === 'video') return <Player url={url} mime={file.mime} name={name} />;
  if (kindOf(file.mime) !== 'image') return <CachedMedia {...props} />;
  const facts = `${file.mime} · ${formatBytes(file.size)}`;
  return (
    <Zoomable thumbnail={thumbnailOf(url)} file={{ ...file, name, suffix }} facts={facts}>
      <CachedMedia {...props} />
    </Zoomable>
  );
}

/** A session's file, loaded once it comes near the screen. */
export function SessionMedia(props: SessionMediaProps): JSX.Element {
  const [frame, isInView] = useInView<HTMLDivElement>();
  return (
    <div class="frame" ref={frame}>
      {isInView ? <Media key={props.file.id} {...props} /> : <Player mime={props.file.mime} name="" />}
    </div>
  );
}
