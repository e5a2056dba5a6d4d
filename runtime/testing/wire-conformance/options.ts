import type { MediaKind, Metadata, PluginHttp, Wires } from '../../../sdk/index.js';

/** For a wire that has a client of its own, or uses `host.http`. Other wires need none of it. */
export interface WireSurroundings {
  /** Where the suite listens. It is also the slot's `baseUrl`. */
  baseUrl: string;
  /** The marker key. It is also the slot's `apiKey`. */
  apiKey: string;
  http: PluginHttp;
}

/** Options of {@link wireConformance}. A wire that talks to no provider gives neither `baseUrl` nor `fetch`. */
export interface WireConformanceOptions<Kind extends MediaKind = MediaKind> {
  kind: Kind;
  /** Gives a new instance where it can: a task must not depend on the one that began it. */
  createWire(surroundings: WireSurroundings): NonNullable<Wires[Kind]>[number];
  /** A mock server that answers successfully, WebSockets included. A function is called once for each check. */
  baseUrl?: string | (() => string | Promise<string>);
  /** Answers successfully, in place of a mock server. Links that it gives belong on the request's origin. */
  fetch?(request: Request): Response | Promise<Response>;
  /** Keys of the slot as in `llm.toml`, such as `model` and `providerRequestMetadata`. */
  slot?: Metadata;
  /** Fields for the request, beside or in place of a plain `prompt`, `text` or `audio`. */
  request?: Metadata;
  /** Checks that do not apply to this wire: a reason for each, by the check's name. */
  skip?: Record<string, string>;
  /** How long a call may take, and how long a wire may take to stop. Default 20,000. */
  timeoutMs?: number;
}
