import { randomInt } from 'node:crypto';
import { isMediaError, MediaError, messageOf } from '../../../../sdk/errors.js';
import type { MediaKind, Metadata } from '../../../../sdk/index.js';
import type { Model } from '../../../../wires/model.js';
import { findModel } from '../../../../wires/models.js';
import type { Config, SlotSummary } from '../../../core/config/slot.js';
import { describeWarning } from '../../../core/generation/index.js';
import { slotDefaultsOf } from '../../../core/kinds/index.js';
import { formatAmount } from '../../../core/ledger/index.js';
import type { Run } from '../../../features/sessions/run.js';
import { samplePng, sampleWav } from '../../../testing/sample-media.js';
import { confirm, withQuestions } from '../ask.js';
import { EXIT, type Invocation } from '../invocation.js';
import { describeFile } from '../output-files.js';
import type { Terminal } from '../terminal.js';
import { withRun } from '../with-runtime.js';

export interface LiveOptions {
  slot?: string;
  yes?: boolean;
  maxCost?: number;
}

interface Trial {
  name: string;
  kind: MediaKind;
  request: Metadata;
  cost?: number;
}

const prompt = 'A red boat on calm water';

/** Video models take only certain lengths. On other wires the slot's default decides, or else the model's. */
const SHORTEST_VIDEO_SECONDS: Record<string, number> = { 'gemini-video': 3 };

/** The least that every provider of a kind accepts. The slot's `defaults` fill in the rest. */
const REQUESTS: Record<MediaKind, (slot: SlotSummary) => Metadata> = {
  image: () => ({ prompt, n: 1 }),
  speech: () => ({ text: 'Good morning.' }),
  transcription: () => ({ audio: { data: sampleWav(0, { seconds: 1 }), mimeType: 'audio/wav' } }),
  music: () => ({ prompt: 'A slow piano waltz', durationSeconds: 5 }),
  sound: () => ({ prompt: 'A door closes', durationSeconds: 1 }),
  video: ({ model = '', wireId = '' }) => ({
    prompt,
    durationSeconds: SHORTEST_VIDEO_SECONDS[wireId],
    ...(/image-to-video|i2v/.test(model) && {
      image: { data: samplePng(0, { width: 1280, height: 720 }), mimeType: 'image/png' },
    }),
  }),
};

/** The request fields of a model's cheapest tier, such as a low quality. */
function cheapestFields(kind: MediaKind, facts?: Model): Metadata {
  const [cheapest] = [...(facts?.price?.pricing.tiers ?? [])].sort(
    (a, b) => (a.perImage ?? a.perSecond ?? 0) - (b.perImage ?? b.perSecond ?? 0),
  );
  const fields = Object.entries(cheapest?.when ?? {}).filter(([name]) => name in slotDefaultsOf(kind));
  return Object.fromEntries(fields.map(([name, values]) => [name, [values].flat()[0]]));
}

function chosenSlots({ slots }: Config, name: string | undefined): SlotSummary[] {
  const chosen = slots.filter((slot) => name === undefined || slot.name === name);
  if (chosen.length > 0) return chosen;
  const known = slots.map((slot) => slot.name).join(', ') || 'none';
  throw new MediaError('INVALID_REQUEST', `There is no such slot to try. The media slots are: ${known}.`);
}

/** Throws for a slot that cannot be tried. */
async function planTrial(run: Run, slot: SlotSummary): Promise<Trial> {
  const { name, kind = 'image', provider = '', model = '' } = slot;
  run.config.resolve(kind, name);
  // A take that was never asked for, so that no stored result answers in the provider's place.
  const request = {
    ...REQUESTS[kind](slot),
    ...cheapestFields(kind, findModel(provider, model)),
    presetId: name,
    take: randomInt(2, 2 ** 31),
  };
  return { name, kind, request, cost: (await run.estimate(kind, request)).cost };
}

function showCosts(terminal: Terminal, trials: Trial[]): void {
  const rows = trials.map(({ name, kind, cost }) => [
    name,
    kind,
    cost === undefined ? 'unknown' : formatAmount(cost),
  ]);
  terminal.table([['SLOT', 'KIND', 'COST'], ...rows]);
  const total = formatAmount(trials.reduce((sum, { cost = 0 }) => sum + cost, 0));
  const unpriced = trials.filter(({ cost }) => cost === undefined).map(({ name }) => name);
  terminal.print(
    `Total: ${total}${unpriced.length > 0 ? `, plus an unknown amount for ${unpriced.join(', ')}` : ''}.`,
  );
}

/** Gives whether the slot works. */
async function runTrial(run: Run, terminal: Terminal, { name, kind, request }: Trial): Promise<boolean> {
  try {
    const { refs, transcript, warnings } = await run.generate(kind, request);
    const made = refs[0]
      ? describeFile(refs[0])
      : `heard ${JSON.stringify(transcript?.text)} in a plain tone`;
    terminal.print(`${name}: ok, ${made}`);
    for (const warning of warnings) terminal.warning(describeWarning(warning));
    return true;
  } catch (error) {
    if (!isMediaError(error) || run.policy.signal?.aborted) throw error;
    const labels = [error.code, error.reason, `billed: ${error.billed}`].filter(Boolean);
    terminal.print(`${name}: failed. ${error.message} (${labels.join(', ')})`);
    return false;
  }
}

/** Makes the smallest real request on each slot, within the budgets. */
export function doctorLive(invocation: Invocation<LiveOptions>): Promise<number> {
  const { terminal, options } = invocation;

  async function work(run: Run): Promise<number> {
    const slots = chosenSlots(run.config, options.slot);
    const trials: Trial[] = [];
    for (const slot of slots) {
      await planTrial(run, slot).then(
        (trial) => trials.push(trial),
        (error: unknown) => terminal.print(`${slot.name}: cannot be tried. ${messageOf(error)}`),
      );
    }
    if (trials.length === 0) return EXIT.failed;
    showCosts(terminal, trials);
    if (!options.yes && !(await withQuestions(invocation, (ask) => confirm(ask, 'Send these requests?')))) {
      terminal.print('Nothing was sent. --yes sends them without asking.');
      return EXIT.failed;
    }

    let working = 0;
    for (const trial of trials) working += Number(await runTrial(run, terminal, trial));
    const { cost, possibleCost } = await run.total();
    const doubt = possibleCost > 0 ? `, and possibly ${formatAmount(possibleCost)} more` : '';
    terminal.print(
      `Working slots: ${working} of ${slots.length}. Known cost: ${formatAmount(cost)}${doubt}.`,
    );
    return working === slots.length ? EXIT.ok : EXIT.failed;
  }

  // A fallback would hide a broken slot, and a second try could spend more than was shown.
  return withRun(invocation, work, { session: 'doctor', triesOnce: true });
}
