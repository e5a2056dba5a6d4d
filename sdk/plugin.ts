import type { z } from 'zod';
import type { PluginContext } from './context.js';
import type { Wires } from './wire.js';

/** Something that a host can ask a plugin to do in a session. */
export interface Action<Input = unknown> {
  /** One line for people, shown by the command line and the studio. */
  description?: string;
  /** Checks the input before `run` sees it. The studio makes its form from this. */
  input?: z.ZodType<Input>;
  run(ctx: PluginContext, input: Input): unknown;
}

/** HTTP for plugins. Called from a wire, both follow that slot's trust and the pay-once retry rules. */
export interface PluginHttp {
  fetchWithRetry(url: string | URL, init?: RequestInit): Promise<Response>;
  /** Checks the address as written. A host name is resolved and checked again when connecting. */
  validateBaseUrl(url: string): { ok: boolean; reason?: string };
}

/** What a plugin's `setup` receives. Registration is all or nothing, and ends with `setup`. */
export interface PluginHost {
  readonly pluginId: string;
  /** Fires when the runtime closes. */
  readonly signal: AbortSignal;
  readonly http: PluginHttp;
  /** Runs when the runtime closes or `setup` fails, the latest first. */
  onDispose(dispose: () => unknown): void;
  /** The action is known as `<pluginId>/<name>`. */
  registerAction<Input>(name: string, action: Action<Input>): void;
  /** Each wire is known as `<pluginId>/<wireId>`. */
  registerWires(wires: Wires): void;
}

/** A named set of actions and wires. */
export interface Plugin {
  /** Letters, digits, `.`, `_` and `-`. */
  id: string;
  /**
   * The folder that `mediawire build` wrote, such as `new URL('assets', import.meta.url)`. Its results
   * answer this plugin's requests before any slot does.
   */
  pack?: string | URL;
  setup?(host: PluginHost): unknown;
}

/** Gives a plugin its types. */
export function definePlugin(plugin: Plugin): Plugin {
  return plugin;
}
