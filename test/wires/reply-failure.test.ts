import { describe, expect, it } from 'vitest';
import { providerMessage, replyFailure } from '../../sdk/reply-failure.js';

const read = (status: number, body: unknown) => replyFailure(status, new Headers(), JSON.stringify(body));

describe('a failed reply', () => {
  it.each([
    [401, { detail: 'Unauthorized' }, 'auth'],
    [400, { error: { message: 'No.', details: [{ reason: 'API_KEY_INVALID' }] } }, 'auth'],
    [402, 'Payment Required', 'credit'],
    [429, { error: { message: 'No.', type: 'insufficient_quota', code: null } }, 'credit'],
    [403, { detail: 'User is locked. Reason: Exhausted balance.' }, 'credit'],
    [422, { detail: [{ loc: ['body'], msg: 'Flagged', type: 'content_policy_violation' }] }, 'moderation'],
    [400, { error: { message: "Invalid value for 'moderation'.", code: 'invalid_value' } }, 'input'],
    [429, { error: 'Slow down' }, 'busy'],
    [404, { error: 'No such model' }, undefined],
  ])('with status %i and %j has the reason %s', (status, body, reason) => {
    expect(read(status, body).reason).toBe(reason);
  });

  it('takes no reason from a prompt that the provider quotes', () => {
    const input = 'a poster about the content policy and insufficient funds';
    expect(read(422, { detail: [{ loc: ['body', 'prompt'], msg: 'Too long', input }] }).reason).toBe('input');
    expect(read(500, { error: `Crashed on "${input}"` }).code).toBe('OUTCOME_UNKNOWN');
  });

  it('means what the wire says, whatever its status', () => {
    expect(replyFailure(503, new Headers(), 'overloaded', { reason: 'busy' })).toMatchObject({
      code: 'RATE_LIMITED',
      reason: 'busy',
      transient: true,
      status: 503,
    });
    expect(replyFailure(429, new Headers(), 'no', { reason: 'credit' })).toMatchObject({
      code: 'PROVIDER_REFUSED',
      transient: false,
      message: expect.stringMatching(/Top it up/),
    });
  });

  it('names each field that failed validation', () => {
    const detail = [
      { loc: ['body', 'image_url'], msg: 'Field required', type: 'missing' },
      { loc: ['body', 'loras', 0, 'scale'], msg: 'Too large', type: 'less_than' },
    ];
    expect(read(422, { detail }).message).toContain('image_url: Field required; loras.0.scale: Too large');
  });

  it("leaves the full stop to the sentence that quotes the provider's", () => {
    expect(providerMessage('{"error":"Try again later. "}')).toBe('Try again later');
  });
});
