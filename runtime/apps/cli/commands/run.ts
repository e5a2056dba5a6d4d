import { join } from 'node:path';
import { MediaError, messageOf } from '../../../../sdk/errors.js';
import type { Action, MediaRef } from '../../../../sdk/index.js';
import { extensionOf } from '../../../core/formats/mime.js';
import { type ResultPart, resultParts } from '../../../core/validation/find-refs.js';
import type { BuildHost } from '../../../features/assets/build/maker.js';
import type { RunPolicy } from '../../../features/sessions/plugin-context.js';
import { findAction } from '../../../features/sessions/run-action.js';
import { featuresOf } from '../../../runtime-features.js';
import { actionInput, type Field, fieldsOf, flagOf, synopsisOf } from '../action-input.js';
import { type Invocation, readTextStream } from '../invocation.js';
import { describeFile, type Origin, originOf, prepareDestination, writeOutput } from '../output-files.js';
import { counted } from '../syntax/quantities.js';
import type { Terminal } from '../terminal.js';
import { withPlugins, withRun } from '../with-runtime.js';

type Call = Invocation<{ session: string; out?: string; pack?: string; help?: boolean }>;

function explain({ schema, isRequired }: Field): string {
  const notes = [
    isRequired && 'required',
    schema.default !== undefined && `default: ${JSON.stringify(schema.default)}`,
    schema.type === 'array' && 'may be repeated',
  ].filter(Boolean);
  return [schema.description, notes.length > 0 && `(${notes.join('; ')})`].filter(Boolean).join(' ');
}

/** `run <action> --help`. */
function showHelp({ terminal }: Call, name: string, action: Action): void {
  const fields = fieldsOf(action);
  terminal.print(['Usage: mediawire run', name, ...(fields?.map(synopsisOf) ?? ['[json]'])].join(' '));
  if (action.description) terminal.print(`\n${action.description}`);
  if (fields?.length) {
    terminal.print('\nFlags:');
    terminal.table(fields.map((field) => [`  ${flagOf(field)}`, explain(field)]));
  }
  terminal.print(
    '\nThe whole input may be one JSON argument. "mediawire run --help" lists the other options.',
  );
}

function listActions({ terminal, options }: Call, known: ReadonlyMap<string, Action>): void {
  const actions = [...known].map(([id, action]) => ({
    id,
    description: action.description,
    flags: (fieldsOf(action) ?? []).map(synopsisOf),
  }));
  if (options.json) terminal.json(actions);
  else if (actions.length === 0) terminal.note('No plugin in [mediawire] plugins has an action.');
  else
    terminal.table(actions.map(({ id, flags, description = '' }) => [[id, ...flags].join(' '), description]));
}

function asJson(result: unknown, action: string): unknown {
  try {
    return JSON.parse(JSON.stringify(result) ?? 'null');
  } catch (cause) {
    const problem = `The action "${action}" ran, but its result is not JSON (${messageOf(cause)})`;
    throw new MediaError('PLUGIN_ERROR', `${problem}. Return plain data.`, { cause });
  }
}

/** Names files after their keys, which may be anyone's text: no name leaves the folder, and no two are alike. */
function createNamer(fallback: string): (path: string[], ref: MediaRef) => string {
  const uses = new Map<string, number>();
  return (path, { mime }) => {
    const words = path.join('-').match(/[\p{L}\p{M}\p{N}_]+/gu) ?? [fallback];
    const stem = [...words.join('-').normalize()].slice(0, 60).join('');
    const key = `${stem.toLowerCase()}.${extensionOf(mime)}`;
    const use = (uses.get(key) ?? 0) + 1;
    uses.set(key, use);
    return `${stem}${use === 1 ? '' : `.${use}`}.${extensionOf(mime)}`;
  };
}

function show(terminal: Terminal, parts: ResultPart[], files: Map<MediaRef, string>): void {
  const origins = parts.flatMap(({ outcome }) => (outcome ? originOf(outcome) : []));
  terminal.table(
    parts.flatMap(({ path, refs, outcome, text }) => {
      // A bare file gets an empty cell, so that it lines up with the generated ones.
      const blank = origins.length > 0 && refs.length > 0 ? [''] : [];
      const lead = [...(path.length > 0 ? [path.join('.')] : []), ...(outcome ? [originOf(outcome)] : blank)];
      const rows = refs.map((ref) => [...lead, files.get(ref) ?? ref.id, describeFile(ref)]);
      return text === undefined ? rows : [...rows, [...lead, text]];
    }),
  );
  if (origins.length === 0) return;
  const count = (origin: Origin): number => origins.filter((one) => one === origin).length;
  const resumed = count('resumed') > 0 ? `${count('resumed')} resumed, ` : '';
  terminal.print(`${count('generated')} generated, ${resumed}${counted(count('cached'), 'cache hit')}.`);
}

async function recordingTo(
  folder: string,
  terminal: Terminal,
  host: BuildHost,
  work: (listeners: Pick<RunPolicy, 'onRequest'>) => Promise<unknown>,
): Promise<unknown> {
  const { recordPack } = await import('../../../features/assets/build/record-pack.js');
  const { result, assets } = await recordPack(folder, host, work);
  const added = assets.filter(({ status }) => status === 'made').length;
  terminal.note(`${added} added to the pack in ${folder}, and ${assets.length - added} there already.`);
  return result;
}

export async function run(call: Call): Promise<number> {
  const { terminal, options } = call;
  const [name, ...given] = call.args;
  if (name === undefined || options.help) {
    return withPlugins(call, async ({ features: { plugins }, failures }) => {
      for (const failure of failures) terminal.warning(failure);
      if (name === undefined) listActions(call, plugins.actions);
      else showHelp(call, name, findAction(plugins, name));
    });
  }
  if (options.out === '-') {
    throw new MediaError(
      'INVALID_REQUEST',
      'A result may hold many files, so "--out -" cannot send it. Name a folder.',
    );
  }
  const args = given.join() === '-' ? [await readTextStream(call.stdin)] : given;
  const folder = options.out === undefined ? undefined : prepareDestination(options.out, true).path;

  return withRun(call, async (run, runtime) => {
    const { plugins } = featuresOf(runtime);
    // A slot's errors are left to the call that uses it.
    for (const { slot, severity, message } of run.config.problems) {
      if (slot === undefined || severity === 'warning') terminal.warning(message);
    }
    const action = plugins.actions.get(name);
    const input = action && actionInput(action, args);
    const perform = (listeners = {}): Promise<unknown> => run.action(name, input, listeners);
    const returned = await (options.pack
      ? recordingTo(options.pack, terminal, { runtime, run }, perform)
      : perform());
    const result = asJson(returned, name);
    const parts = resultParts(result);
    for (const warning of parts.flatMap(({ outcome }) => outcome?.warnings ?? [])) terminal.warning(warning);

    const files = new Map<MediaRef, string>();
    if (folder) {
      const { media } = run.context();
      const nameFor = createNamer(name.slice(name.indexOf('/') + 1));
      for (const { path, refs } of parts) {
        for (const [index, ref] of refs.entries()) {
          const file = join(folder, nameFor(refs.length > 1 ? [...path, `${index + 1}`] : path, ref));
          await writeOutput(file, await media.get(ref));
          files.set(ref, file);
        }
      }
    }
    if (options.json) terminal.json(result);
    else if (typeof result === 'string') terminal.print(result);
    else if (result !== null) show(terminal, parts, files);
  });
}
