/* Every command's name, flags and help. None of their code is loaded here. */

import { type Command, InvalidArgumentError, Option } from 'commander';
import type { MediaKind } from '../../../../sdk/index.js';
import { KIND_NAMES } from '../../../core/kinds/index.js';
import type { Invocation, Status } from '../invocation.js';
import {
  parseCost,
  parseCount,
  parseDuration,
  parseName,
  parseNumber,
  parsePort,
  parseSize,
  parseTime,
} from './quantities.js';

type Handler = (invocation: Invocation<never>) => Status;
type Loader = () => Promise<Handler>;
type Define = (usage: string, description: string, load?: Loader) => Command;

/** A command is imported only when it is the one to run, which keeps a cache hit quick. */
const LOADERS: Record<string, Loader> = {
  init: async () => (await import('../commands/init.js')).init,
  add: async () => (await import('../commands/add.js')).add,
  models: async () => (await import('../commands/models.js')).models,
  voices: async () => (await import('../commands/wires.js')).voices,
  doctor: async () => (await import('../commands/doctor.js')).doctor,
  wires: async () => (await import('../commands/wires.js')).wires,
  run: async () => (await import('../commands/run.js')).run,
  build: async () => (await import('../commands/build.js')).build,
  reroll: async () => (await import('../commands/takes.js')).reroll,
  pick: async () => (await import('../commands/takes.js')).pick,
  adopt: async () => (await import('../commands/takes.js')).adopt,
  usage: async () => (await import('../commands/usage.js')).usage,
  settle: async () => (await import('../commands/usage.js')).settle,
  ls: async () => (await import('../commands/stored-files.js')).ls,
  gc: async () => (await import('../commands/stored-files.js')).gc,
  verify: async () => (await import('../commands/stored-files.js')).verify,
  serve: async () => (await import('../commands/serve.js')).serve,
  studio: async () => (await import('../commands/studio.js')).studio,
  mcp: async () => (await import('../commands/mcp.js')).mcp,
};

const JSON_FLAG = ['--json', 'print the result as JSON'] as const;
const SESSION_FLAG = ['--session <id>', 'the session that keeps the result', 'cli'] as const;
const PORT_FLAG = ['--port <number>', '0 takes any free one (default: 8787)', parsePort] as const;
const SCAN_FLAG = [
  '--scan-limit <count>',
  'the most records to read of one session',
  parseCount,
  200_000,
] as const;
const PLAN_FLAG = ['--plan', 'only say what would be made, and the cost'] as const;
const MAX_COST_FLAG = ['--max-cost <amount>', 'spend at most this much', parseCost] as const;
const FROZEN_FLAG = ['--frozen', 'fail instead of paying'] as const;

function parseAddress(text: string): string {
  if (/^https?:\/\//.test(text) && URL.canParse(text)) return text;
  throw new InvalidArgumentError('Write a full address that starts with http:// or https://.');
}

function defineSetup(define: Define): void {
  define('init', 'write llm.toml, assets.toml and a starter plugin');
  define('add <provider>', "write a provider's slots into llm.toml, with prices")
    .addOption(new Option('--kind <kind>', 'only the slot of this kind').choices(KIND_NAMES))
    .option('--model <id>', 'this model, instead of the one that we choose', parseName)
    .option('--slot <name>', "the slot's name (default: its kind)", parseName)
    .option('--base-url <url>', "another address than the provider's own", parseAddress)
    .option('--replace', 'replace a slot that is not a placeholder')
    .option('--budget <amount>', 'the most to spend, on all slots together', parseCost);
  define('models [provider]', 'list the models that we know, with prices and dates').option(...JSON_FLAG);
  define('voices', "list a speech slot's voices")
    .option('--slot <name>', 'the slot in llm.toml', parseName)
    .option(...JSON_FLAG);
  define('doctor', 'check the set-up: offline, unless --live')
    .option(...JSON_FLAG)
    .addOption(
      new Option('--live', 'make the smallest real request on each slot, after showing the cost').conflicts(
        'json',
      ),
    )
    .option('--slot <name>', 'with --live: only this slot', parseName)
    .option('--yes', 'with --live: do not ask')
    .option(...MAX_COST_FLAG);
  define('wires', 'list the wires').option(...JSON_FLAG);
}

const FORMAT_FLAG = ['--format <name>', 'such as mp3 or wav'] as const;
const SEED_FLAG = ['--seed <number>', "the provider's random seed", parseCount] as const;
const DURATION_FLAG = ['--duration-seconds <number>', 'the length', parseNumber] as const;
const SUBTITLES_FLAG = ['--subtitles <file>', 'also write subtitles, to an .srt or .vtt file'] as const;

type AddFlags = (command: Command) => Command;

const addAudioFlags: AddFlags = (command) =>
  command
    .option(...DURATION_FLAG)
    .option('--loop', 'the end should run into the start')
    .option(...FORMAT_FLAG)
    .option(...SEED_FLAG);

/** For each kind: its command, and the flags of its own inputs. */
const CALLS: Record<MediaKind, [usage: string, description: string, addFlags: AddFlags]> = {
  image: [
    'image <prompt>',
    'generate pictures',
    (command) =>
      command
        .option('-n <count>', 'how many pictures', parseCount)
        .option('--size <size>', 'such as 1024x1024')
        .option('--quality <level>', 'such as low or high')
        .option('--background <kind>', 'transparent, opaque or auto')
        .option('--negative-prompt <text>', 'what to keep out of the picture')
        .option(...SEED_FLAG)
        .option(
          '--reference <file>',
          'a picture to edit or follow; may be repeated',
          (file, files?: string[]) => [...(files ?? []), file],
        )
        .option('--mask <file>', 'transparent where the first reference should change'),
  ],
  speech: [
    'speech [text]',
    'speak a text, or a script in several voices',
    (command) =>
      command
        .option(
          '--script <file>',
          'lines such as "Mara: Who goes there?", or a JSON list, in place of the text',
        )
        .option('--voice <name>', 'a voice that the provider knows')
        .option('--speed <factor>', "1 is the voice's own pace", parseNumber)
        .option('--instructions <text>', 'how to say it')
        .option('--language <code>', "the text's language, such as de or pt-BR")
        .option('--timestamps', "ask for the provider's own timings")
        .option(...SUBTITLES_FLAG)
        .option(...FORMAT_FLAG),
  ],
  music: [
    'music <prompt>',
    'compose music',
    (command) =>
      addAudioFlags(
        command.option('--lyrics <text>', 'the words to sing').option('--instrumental', 'no singing'),
      ),
  ],
  sound: ['sound <prompt>', 'make a sound effect', addAudioFlags],
  video: [
    'video <prompt>',
    'generate a video',
    (command) =>
      command
        .option('--image <file>', 'the first frame')
        .option(...DURATION_FLAG)
        .option('--aspect-ratio <ratio>', 'such as 16:9')
        .option('--resolution <lines>', 'such as 720p')
        .option(...SEED_FLAG),
  ],
  transcription: [
    'transcribe <file>',
    'transcribe an audio file; an --out that ends in .srt or .vtt gets subtitles',
    (command) => command.option('--language <code>', 'such as en').option(...SUBTITLES_FLAG),
  ],
};

/** The command of each kind, and `run`. */
function defineGeneration(define: Define): void {
  for (const [kind, [usage, description, addFlags]] of Object.entries(CALLS)) {
    const load: Loader = async () => (await import('../commands/generate.js')).commandFor(kind as MediaKind);
    addFlags(
      define(usage, description, load)
        .showHelpAfterError('Put text in quotes, and after -- if it starts with a dash. Or see --help.')
        .option('--out <path>', 'the file or folder to write; "-" is standard output')
        .option('--slot <name>', 'the slot in llm.toml')
        .option(...SESSION_FLAG)
        .option('--take <number>', 'another number is a new result, bought once and kept', parseCount)
        .option(...PLAN_FLAG)
        .option(...MAX_COST_FLAG)
        .option(...FROZEN_FLAG)
        .option(...JSON_FLAG),
    );
  }

  define(
    'run [action] [input...]',
    'run <plugin>/<action> with one JSON argument or --field value flags; alone, list the actions',
  )
    .allowUnknownOption()
    .option('--out <folder>', 'write every file of the result there')
    .option('--pack <folder>', 'add what the action generates to the pack in this folder', parseName)
    .option(...MAX_COST_FLAG)
    .option(...FROZEN_FLAG)
    .option(...SESSION_FLAG)
    .option(...JSON_FLAG)
    .helpOption(false)
    .option('-h, --help', "show this help or, after an action, that action's flags")
    .hook('preAction', (command) => {
      if (command.opts().help && command.args.length === 0) command.help();
    });
}

function defineAssets(define: Define): void {
  const command: Define = (usage, description) =>
    define(usage, description)
      .option(
        '--file <path>',
        'the manifest; it builds into assets/ beside it (default: assets.toml)',
        parseName,
      )
      .option(
        '--force',
        'replace a file even if someone else wrote or edited it; build also buys a lost take anew',
      )
      .option(...SESSION_FLAG)
      .option(...JSON_FLAG);

  command(
    'build [names...]',
    'make the assets of assets.toml that are not up to date; names may be folders or globs',
  )
    .option(...PLAN_FLAG)
    .option(...MAX_COST_FLAG)
    .option('--refresh', 'also remake the assets whose slot has changed')
    .option('--offline', 'do all that is free, and fail for what would be bought')
    .option(
      '--max-size <size>',
      'fail if the outputs are larger, such as 15MB, and list the largest',
      parseSize,
    )
    .option('--prune', 'remove the assets that the manifest no longer lists')
    .addOption(
      new Option('--frozen', 'only check, and fail if anything is out of date; needs no key').conflicts([
        'refresh',
        'prune',
        'force',
        'offline',
      ]),
    );

  command('reroll <name>', "make an asset's next take, and choose it")
    .option(...PLAN_FLAG)
    .option(...MAX_COST_FLAG)
    .option(...FROZEN_FLAG);

  command(
    'pick <name> <take>',
    'choose a take of an asset by its number or hash, at no cost; it settles a merge conflict too',
  );

  command('adopt <name> [file]', "make that file, or the edited one in the pack, the asset's chosen take");
}

function defineUpkeep(define: Define): void {
  define('usage', 'total what was spent, and show the budgets')
    .option('--payer <id>', 'only this payer')
    .option('--session <id>', 'only this session')
    .option('--plugin <id>', 'only this plugin')
    .option('--slot <name>', 'only this slot')
    .option('--since <time>', 'from a date such as 2026-01-31, or a time ago such as 7d', parseTime)
    .option('--until <time>', 'before that time', parseTime)
    .addOption(
      new Option('--prune <time>', 'instead, delete the failed attempts from before then that cost nothing')
        .argParser(parseTime)
        .conflicts(['payer', 'session', 'plugin', 'slot', 'since', 'until', 'csv']),
    )
    .addOption(new Option('--csv', 'print the totals as CSV, for a spreadsheet').conflicts('json'))
    .option(...JSON_FLAG);

  define(
    'settle <attempt>',
    "replace an attempt's possible cost by what the provider's bill shows",
  ).requiredOption('--cost <amount>', 'what was billed; 0 frees it', parseCost);

  define('ls', 'list the stored files, newest first')
    .addOption(new Option('--kind <kind>', 'only this kind').choices(['image', 'audio', 'video', 'other']))
    .addOption(new Option('--usage <usage>', 'only these').choices(['in-use', 'unused']))
    .option('--search <words>', 'only those whose label holds all these words')
    .option('--session <id>', "only this session's")
    .option('--limit <count>', 'how many to show', parseCount, 60)
    .option('--offset <count>', 'how many to pass over', parseCount)
    .option(...SCAN_FLAG)
    .option(...JSON_FLAG);

  define('gc', 'delete the files that nothing uses')
    .option('--yes', 'really delete; without it, this is a dry run')
    .option('--older-than <duration>', 'only those older than this, such as 30d', parseDuration)
    .option('--keep-recent <size>', 'keep this much of the newest, such as 500MB', parseSize)
    .option('--max-size <size>', 'only until the whole store is this small', parseSize)
    .addOption(
      new Option('--delete-session <id>', 'first delete this session and its records').conflicts([
        'olderThan',
        'keepRecent',
        'maxSize',
      ]),
    )
    .option(...SCAN_FLAG)
    .option(...JSON_FLAG);

  define('verify', 'check the stored files and the totals that budgets read')
    .option('--repair', 'remove what is damaged or left over, and correct the totals')
    .option(...JSON_FLAG);
}

const DRAIN_FLAG = [
  '--drain <duration>',
  "the longest wait for answers after a signal (default: each request's own deadline)",
  (text: string): number => Math.min(parseDuration(text), 2 ** 31 - 1),
] as const;

const WATCHING = 'take up edits to plugins, llm.toml and .env';

function defineServers(define: Define): void {
  define('serve', 'serve the HTTP routes')
    .option('--host <address>', 'the address to listen on (default: 127.0.0.1)', parseName)
    .option(...PORT_FLAG)
    .option(...DRAIN_FLAG)
    .option('--watch', WATCHING);
  define('studio', 'see, hear and manage media in a browser')
    .option(...PORT_FLAG)
    .option(...DRAIN_FLAG)
    .option('--watch', WATCHING, true)
    .option('--no-watch', 'take them up only when Reload is pressed');
  define('mcp', 'serve the actions and slots to an agent, as MCP tools on standard input and output')
    .option('--session <id>', 'the one session that the agent can reach', 'mcp')
    .option('--out <folder>', 'also write every file of a result there', parseName)
    .addOption(
      new Option('--wait <duration>', "how long a call waits before it answers with its job's id")
        .argParser(parseDuration)
        .default(30_000, '30s'),
    )
    .option('--max-cost <amount>', 'spend at most this much in that session each day', parseCost)
    .option(...FROZEN_FLAG);
}

/** `run` gets the handler of the command that the line names. */
export function defineCommands(
  program: Command,
  run: (handler: Handler, command: Command) => Promise<void>,
): void {
  const define: Define = (usage, description, own) => {
    const command = program.command(usage).description(description);
    const load = own ?? (LOADERS[command.name()] as Loader);
    return command.action(async () => run(await load(), command));
  };
  for (const group of [defineSetup, defineGeneration, defineAssets, defineUpkeep, defineServers])
    group(define);
}
