import type { RefObject } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';

export interface Loaded<T> {
  /** The last answer, which stays while the next one loads. */
  value?: T;
  error?: unknown;
  reload(): void;
}

/**
 * Calls `load` at first, whenever `inputs` change and, with `pauseMs`, that long after each answer. An answer that
 * comes too late is dropped.
 */
export function useLoad<T>(load: () => Promise<T>, inputs: readonly unknown[], pauseMs?: number): Loaded<T> {
  const [state, setState] = useState<Omit<Loaded<T>, 'reload'>>({});
  const [round, setRound] = useState(0);

  useEffect(() => {
    let isCurrent = true;
    load().then(
      (value) => isCurrent && setState({ value }),
      (error: unknown) => isCurrent && setState(({ value }) => ({ value, error })),
    );
    return () => {
      isCurrent = false;
    };
  }, [...inputs, round]);

  const reload = (): void => setRound((last) => last + 1);

  useEffect(() => {
    const isAnswered = 'value' in state;
    const timer = isAnswered && pauseMs !== undefined ? setTimeout(reload, pauseMs) : undefined;
    return () => clearTimeout(timer);
  }, [state, pauseMs]);

  return { ...state, reload };
}

/** For what another tab or program can change. */
export const POLL_MS = 1500;

/** Calls the listener of the latest render. It subscribes once, since subscribing again during an event would miss it. */
export function useWindowEvent<Type extends keyof WindowEventMap>(
  type: Type,
  listener: (event: WindowEventMap[Type]) => void,
): void {
  const latest = useRef(listener);
  latest.current = listener;

  useLayoutEffect(() => {
    const forward = (event: WindowEventMap[Type]): void => latest.current(event);
    addEventListener(type, forward);
    return () => removeEventListener(type, forward);
  }, [type]);
}

export interface Operation {
  busy: boolean;
  error: unknown;
  /** Does nothing while the last run is under way, so that a double click acts once. */
  run(work: () => Promise<void>): void;
  /** Forgets the error. */
  clear(): void;
}

/** The busy and error state of an operation that the user starts. */
export function useOperation(): Operation {
  const [{ busy, error }, setState] = useState<{ busy: boolean; error?: unknown }>({ busy: false });
  const isRunning = useRef(false);

  function end(failure?: unknown): void {
    isRunning.current = false;
    setState({ busy: false, error: failure });
  }

  function run(work: () => Promise<void>): void {
    if (isRunning.current) return;
    isRunning.current = true;
    setState({ busy: true });
    work().then(() => end(), end);
  }
  return { busy, error, run, clear: () => setState({ busy: isRunning.current }) };
}

const PAUSE_MS = 250;

/** Follows a value once typing has paused. */
export function useDebounced<T>(value: T): T {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), PAUSE_MS);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}

/** Turns true, for good, once the element comes near the screen. */
export function useInView<T extends Element>(): [RefObject<T>, boolean] {
  const element = useRef<T>(null);
  const [isInView, setInView] = useState(false);

  useEffect(() => {
    if (isInView || !element.current) return;
    const observer = new IntersectionObserver(
      (entries) => entries.some(({ isIntersecting }) => isIntersecting) && setInView(true),
      { rootMargin: '400px' },
    );
    observer.observe(element.current);
    return () => observer.disconnect();
  }, [isInView]);

  return [element, isInView];
}

/** On a narrow screen a result is below its form, out of sight. The function scrolls to it once it is drawn. */
export function useReveal(): [RefObject<HTMLElement>, () => void] {
  const region = useRef<HTMLElement>(null);
  const [count, setCount] = useState(0);

  useLayoutEffect(() => {
    if (count > 0) region.current?.querySelector('article')?.scrollIntoView({ block: 'nearest' });
  }, [count]);

  return [region, () => setCount((last) => last + 1)];
}

/** For when the focused element is about to go. It waits until the page is drawn again, and any dialog has closed. */
export function focusSoon(find: () => HTMLElement | null | undefined): void {
  setTimeout(() => find()?.focus({ preventScroll: true }));
}
