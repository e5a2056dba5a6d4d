import { createRequire } from 'node:module';
import { Command, CommanderError } from 'commander';
import { EXIT, type Shell } from './invocation.js';
import { defineCommands } from './syntax/commands.js';
import { parseName } from './syntax/quantities.js';

/** Runs one command line, and gives its exit status. */
export async function runCli(argv: string[], shell: Shell): Promise<number> {
  const { terminal } = shell;
  const { version } = createRequire(import.meta.url)('mediawire/package.json') as { version: string };
  const program = new Command('mediawire')
    .description('Generates images, audio and video through the slots of llm.toml, and pays for each once.')
    .version(version, '--version')
    .option(
      '--config <file>',
      'the slots; .env is read from beside it (default: the nearest llm.toml)',
      parseName,
    )
    .option('--database <file>', 'the SQLite store (default: .mediawire/media.db beside llm.toml)', parseName)
    .option('--verbose', 'log more, and show where an error arose')
    .exitOverride()
    .showHelpAfterError('Add --help to see the usage.')
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({
      writeOut: (text) => terminal.print(text.trimEnd()),
      writeErr: (text) => terminal.note(text.trimEnd()),
    });

  let status: number = EXIT.ok;
  defineCommands(program, async (handler, command) => {
    const options = command.optsWithGlobals() as never;
    status = (await handler({ ...shell, args: command.args, options })) ?? EXIT.ok;
  });

  try {
    await program.parseAsync(argv, { from: 'user' });
    return status;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.ok : EXIT.misused;
    terminal.failure(error, program.opts().verbose);
    return EXIT.failed;
  }
}
