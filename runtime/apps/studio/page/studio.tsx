import { type JSX, render } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { ActionsView } from './actions/actions-view.js';
import { AssetsView } from './assets/assets-view.js';
import { AttachView } from './attach/attach-view.js';
import { GenerateView } from './generate/generate-view.js';
import { LibraryView } from './library/library-view.js';
import { playOneAtATime } from './media/player.js';
import { SessionId } from './shell/drafts.js';
import { LostSession, loadStatus, SessionPicker, useSessions } from './shell/sessions.js';
import { SlotsView } from './slots/slots-view.js';
import { Icon } from './ui/controls.js';
import { POLL_MS, useLoad, useWindowEvent } from './ui/hooks.js';
import { Failure, Notice } from './ui/layout.js';

const VIEWS = [
  { id: 'generate', label: 'Generate', icon: 'spark' },
  { id: 'actions', label: 'Actions', icon: 'bolt' },
  { id: 'attach', label: 'Attach', icon: 'clip' },
  { id: 'assets', label: 'Assets', icon: 'image' },
  { id: 'library', label: 'Stored media', icon: 'grid' },
  { id: 'slots', label: 'Slots', icon: 'sliders' },
] as const;

type View = (typeof VIEWS)[number];

const viewInAddress = (): View =>
  VIEWS.find(({ id }) => location.hash.split('?')[0] === `#${id}`) ?? VIEWS[0];

/** The view lives in the address, so links, reloads and the back button work. */
function useView(): View {
  const [view, setView] = useState(viewInAddress);
  useWindowEvent('hashchange', () => setView(viewInAddress()));

  useEffect(() => {
    document.title = `${view.label} · mediawire studio`;
    scrollTo(0, 0);
  }, [view]);

  return view;
}

const SESSION_VIEWS = { generate: GenerateView, actions: ActionsView, attach: AttachView };

function App(): JSX.Element {
  const view = useView();
  const loaded = useLoad(loadStatus, [view.id], POLL_MS);
  useWindowEvent('focus', loaded.reload);
  const sessions = useSessions(loaded);
  const { current } = sessions;
  const status = loaded.value;

  return (
    <div class="app">
      <header class="sidebar stack">
        <p class="brand row">
          <img src="/_studio/icon.svg" alt="" /> <span>mediawire</span>
        </p>
        <SessionPicker {...sessions} />
        <nav aria-label="Views">
          {VIEWS.map(({ id, label, icon }) => (
            <a
              key={id}
              class="row"
              href={`#${id}`}
              aria-label={label}
              aria-current={id === view.id ? 'page' : undefined}
            >
              <Icon name={icon} /> <span data-short={id === 'library' ? 'Media' : label}>{label}</span>
            </a>
          ))}
        </nav>
      </header>
      <main>
        {!status && <Failure error={loaded.error} onRetry={loaded.reload} />}
        <LostSession {...sessions} />
        {status && status.unapplied.length > 0 && (
          <Notice tone="warning">
            <div class="unapplied" role="status">
              <strong>An edit has not taken effect. The last good version still runs.</strong>
              {status.unapplied.map((problem) => (
                <p key={problem}>{problem}</p>
              ))}
            </div>
          </Notice>
        )}
        {status &&
          current &&
          Object.entries(SESSION_VIEWS).map(([id, SessionView]) => (
            <div key={`${id} ${current.id}:${current.incarnation}`} hidden={id !== view.id}>
              <SessionId.Provider value={current.id}>
                <SessionView status={status} isShown={id === view.id} />
              </SessionId.Provider>
            </div>
          ))}
        {view.id === 'assets' && <AssetsView />}
        {view.id === 'library' && <LibraryView key={sessions.deletions} sessionIds={sessions.ids} />}
        {view.id === 'slots' && status && current && (
          <SlotsView sessionId={current.id} status={status} onChanged={loaded.reload} />
        )}
      </main>
    </div>
  );
}

playOneAtATime();
render(<App />, document.body);
