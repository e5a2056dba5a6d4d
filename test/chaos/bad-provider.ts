import { setTimeout } from 'node:timers/promises';
import type { MockFault, MockProvider, MockStep } from '../../runtime/testing/mock-provider.js';
import type { Random } from './random.js';

const STEPS: MockStep[] = ['submit', 'poll', 'download'];
const MAX_DELAY_MS = 80;

/** All but `fewer`: a short batch is rightly bought again, and would pass for half of one. */
const FAULTS: Record<MockStep, MockFault[]> = {
  submit: [
    ...(['drop', 'gateway-timeout', 'cut', 'not-media', 'throttle', 'unavailable'] as const),
    ...(['no-credit', 'moderation', 'bad-key', 'html', 'error-object', 'empty'] as const),
  ],
  poll: [
    ...(['drop', 'gateway-timeout', 'cut', 'throttle', 'unavailable', 'bad-key'] as const),
    ...(['html', 'failed-task', 'empty-link', 'preview-link'] as const),
  ],
  download: ['drop', 'gateway-timeout', 'cut', 'throttle', 'unavailable', 'not-media'],
};

/** Makes the mock slow and faulty, and counts what it was told to do. */
export function createBadProvider(mock: MockProvider, random: Random) {
  const told: Partial<Record<MockFault | 'expired-links', number>> = {};
  const count = (what: keyof typeof told) => {
    told[what] = (told[what] ?? 0) + 1;
  };

  /** Keeps one hold ready, so that each request is delayed and a kill can land while it is out. */
  async function delay(step: MockStep) {
    for (;;) {
      const hold = mock.hold(step);
      await hold.reached;
      setTimeout(random.below(MAX_DELAY_MS)).then(hold.release);
    }
  }
  for (const step of STEPS) delay(step);

  return {
    told,
    misbehave() {
      if (random.oneIn(25)) {
        count('expired-links');
        return mock.expireLinks();
      }
      const step = random.pick(STEPS);
      const fault = random.pick(FAULTS[step]);
      count(fault);
      mock.misbehave(step, fault);
    },
  };
}
