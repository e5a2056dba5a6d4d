import type { MediaError, PluginHttp, WireContext } from '../../sdk/index.js';

/** What the transport needs to know of a slot. */
export interface SlotTrust {
  baseUrl?: string;
  apiKey?: string;
  headers: Record<string, string>;
  allowOrigins: readonly string[];
  timeoutMs: number;
  retryUnknown: boolean;
}

/** What a wire's failure means for the bill and for the job. */
export interface Verdict {
  /** Coded and free of secrets, with no `cause`. */
  error: MediaError;
  /**
   * - `unsent`: a submit was given up while waiting to resend, because nobody wants it any more.
   * - `failed`: the provider refused the work or ended it. There is nothing to collect.
   * - `unknown`: a submit may have been accepted and billed.
   * - `retry`: a poll failed in a way that may pass. The task stands.
   * - `blocked`: a poll needs a person first (a bad key, a refused address). The task stands.
   */
  outcome: 'unsent' | 'failed' | 'unknown' | 'retry' | 'blocked';
}

export interface ExchangeOptions {
  slot: SlotTrust;
  /** While polling, every request is safe to repeat. While submitting, only GET and HEAD are. */
  step: 'submit' | 'poll';
  /** Ends all traffic. Its reason is a `MediaError`. */
  signal: AbortSignal;
  /** Asked before each resend of a submit that has not been accepted. */
  isWanted(): boolean;
}

/** All the traffic of one call to one wire method, watched so that its failure can be judged. */
export interface Exchange extends Omit<WireContext, 'attemptId'> {
  /** Runs the wire's method, so that `host.http` inside it joins this exchange. */
  run<T>(work: () => Promise<T>): Promise<T>;
  /** Judges whatever the method threw, or the signal's reason if it never returned. */
  judge(error: unknown): Verdict;
  /** How often a submit was resent after an unknown outcome, which `retryUnknown` allows. */
  readonly resends: number;
  /** Closes sockets and bodies that the wire left open. */
  end(): void;
}

export interface DownloadOptions {
  /** Absent for a plugin's own download. */
  slot?: SlotTrust;
  maxBytes: number;
  signal: AbortSignal;
}

export interface Download {
  /** Fails with `TOO_LARGE`, a transient `DOWNLOAD_FAILED`, or the signal's reason. */
  body: ReadableStream<Uint8Array>;
  /** The `Content-Type` header, as sent. */
  mime?: string;
}

/** Carries all of one runtime's traffic. */
export interface Transport {
  exchange(options: ExchangeOptions): Exchange;
  /**
   * Runs `consume` on the body, and repeats the GET and `consume` if either fails transiently.
   * Fails with `URL_NOT_ALLOWED`, `TOO_LARGE`, or `DOWNLOAD_FAILED`, which is transient unless the link is dead.
   */
  download<T>(url: string, options: DownloadOptions, consume: (download: Download) => Promise<T>): Promise<T>;
  readonly http: PluginHttp;
  close(): Promise<void>;
}
