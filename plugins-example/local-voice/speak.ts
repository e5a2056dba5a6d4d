import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { MediaError, type SpeechWire } from 'mediawire/sdk';
import { inTempFolder, isInstalled, notInstalled, run } from './programs.js';

const MIN_SPEED = 0.5;
const MAX_SPEED = 2.5;

interface Engine {
  program: string;
  defaultVoice: string;
  /** The option that lists the voices, and the pattern of a name in that list. */
  listOption: string;
  voiceName: RegExp;
  /** It passes over other letters in silence. */
  asciiOnly?: true;
  args(voice: string, speed: number, textFile: string, wavFile: string): string[];
}

/** In order of preference. */
const ENGINES: Engine[] = [
  {
    program: 'flite',
    defaultVoice: 'slt',
    listOption: '-lv',
    voiceName: /(?<=:.*)\w+/g,
    asciiOnly: true,
    args: (voice, speed, textFile, wavFile) => [
      ...['-voice', voice, '-f', textFile, '-o', wavFile],
      ...(speed === 1 ? [] : ['--setf', `duration_stretch=${1 / speed}`]),
    ],
  },
  {
    program: 'espeak-ng',
    defaultVoice: 'en-us',
    listOption: '--voices',
    voiceName: /(?<=^ *\d+ +|\()[a-z][\w-]+(?= )/gm,
    args: (voice, speed, textFile, wavFile) => [
      ...['-v', voice, '-f', textFile, '-w', wavFile],
      ...['-s', `${Math.round(175 * speed)}`],
    ],
  },
];

/** A model that names an engine means that one. Any other means the first that is installed. */
function enginesFor(model: string): Engine[] {
  const named = ENGINES.filter(({ program }) => program === model.toLowerCase());
  return named.length > 0 ? named : ENGINES;
}

function installedEngine(model: string): Engine | undefined {
  return enginesFor(model).find(({ program }) => isInstalled(program));
}

// flite speaks on with another voice if it does not know one, and would load a path or a URL given as one.
async function knownVoice(engine: Engine, voice: string, signal: AbortSignal): Promise<string> {
  const { program, listOption, voiceName } = engine;
  const voices: string[] = (await run(program, [listOption], signal)).match(voiceName) ?? [];
  const known = voices.find((name) => name.toLowerCase() === voice.toLowerCase());
  if (known) return known;
  const remedy = `Use "${engine.defaultVoice}", or another that "${program} ${listOption}" lists.`;
  const mapping = `To keep your own name for it, add voices = { ${JSON.stringify(voice)} = "${engine.defaultVoice}" } to the slot.`;
  throw new MediaError('INVALID_REQUEST', `${program} has no voice "${voice}". ${remedy} ${mapping}`);
}

function checkLetters({ program, asciiOnly }: Engine, text: string): string[] {
  if (!asciiOnly || !/(?![a-z])\p{L}/iu.test(text)) return [];
  const advice = `${program} reads only the letters a to z. For others, set model = "espeak-ng".`;
  if (!/[a-z\d]/i.test(text)) throw new MediaError('INVALID_REQUEST', `There is nothing to say: ${advice}`);
  return [advice];
}

/** Speech through flite or espeak-ng. */
export const speak: SpeechWire = {
  id: 'speak',
  supports: ['speed'],
  // The engines sound different, so a clip from one is no hit for the other.
  fingerprint: ({ model }) => installedEngine(model)?.program ?? 'none',

  async synthesize({ signal }, { model, text, voice, speed = 1, format = 'wav' }) {
    const engine = installedEngine(model);
    if (!engine) {
      const programs = enginesFor(model).map(({ program }) => program);
      throw notInstalled(`A speech engine (${programs.join(' or ')})`, `${programs[0]}`);
    }
    if (speed < MIN_SPEED || speed > MAX_SPEED) {
      throw new MediaError(
        'INVALID_REQUEST',
        `A speed of ${speed} is out of range. Use ${MIN_SPEED} to ${MAX_SPEED}.`,
      );
    }
    const warnings = checkLetters(engine, text);
    if (format !== 'wav') warnings.push(`The format "${format}" is not offered, so the file is WAV.`);
    const voiceName = await knownVoice(engine, voice ?? engine.defaultVoice, signal);

    const data = await inTempFolder(async (folder) => {
      // The text travels in a file, so it can never be taken for an option.
      const textFile = join(folder, 'text.txt');
      const wavFile = join(folder, 'speech.wav');
      await writeFile(textFile, text);
      await run(engine.program, engine.args(voiceName, speed, textFile, wavFile), signal);
      return readFile(wavFile);
    });

    return { audio: { data, mimeType: 'audio/wav' }, warnings, usage: { characters: text.length } };
  },
};
