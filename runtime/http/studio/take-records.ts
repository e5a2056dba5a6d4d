import type { GenerateResult, TranscriptionResult } from '../../../sdk/index.js';
import type { Config } from '../../config/slot.js';
import type { Session } from '../../sessions/session.js';
import type { PlannedTake, Take } from './page-data.js';
import { planTake } from './plan-take.js';

const COLLECTION = 'studio:takes';

/** As release 0.1.0 wrote it. */
type FirstTake = Omit<Take, 'id' | 'series' | 'askedAt' | 'source'> & { cached: boolean; answeredAt: string };

/** It joins the request's card of today, if its slot still has its model. */
function seriesOf(config: Config, take: FirstTake): string {
  try {
    const { series, model } = planTake(config, take);
    if (model === take.model) return series;
  } catch {
    // Its slot is gone or broken.
  }
  return JSON.stringify([take.slot, take.model, take.input]);
}

export async function readTakes(session: Session, config: Config): Promise<Take[]> {
  return (await session.records(COLLECTION)).map(({ key: id, value }) => {
    const take = value as Take | FirstTake;
    if ('series' in take) return take;
    const source = take.cached ? 'store' : 'provider';
    return { ...take, id, source, series: seriesOf(config, take), askedAt: take.answeredAt };
  });
}

function toTake(planned: PlannedTake, result: GenerateResult | TranscriptionResult): Take {
  if ('refs' in result) {
    const { promptHash, refs, warnings, source, cached, cues, usage } = result;
    // A call that joined another one was not charged, whoever answered.
    const shown = cached && source === 'provider' ? 'store' : source;
    return {
      ...planned,
      id: `${promptHash} ${planned.slot}`,
      refs,
      warnings,
      source: shown,
      cues,
      cost: usage?.cost,
    };
  }
  const { text, segments, warnings, cached } = result;
  return {
    ...{ ...planned, id: `${planned.series} ${planned.take}`, refs: [], warnings },
    source: cached ? 'store' : 'provider',
    transcript: text,
    cues: segments?.map(({ speaker, ...segment }) => ({ ...segment, voice: speaker })),
  };
}

/** A take is a record of the session, so it outlasts its job. */
export async function saveTake(
  session: Session,
  planned: PlannedTake,
  result: GenerateResult | TranscriptionResult,
): Promise<Take> {
  const take = toTake(planned, result);
  if (take.source !== 'provider') {
    const earlier = (await session.records(COLLECTION)).find(({ key }) => key === take.id);
    take.cost ??= (earlier?.value as Take | undefined)?.cost;
  }
  await session.commit([{ collection: COLLECTION, key: take.id, value: take }]);
  return take;
}
