import type { MediaErrorCode } from 'mediawire/sdk';
import nock from 'nock';
import { expect, it, onTestFinished } from 'vitest';
import { SCHEMAS } from './mock-app.js';

export type ScriptedReply = [status: number, body: nock.Body, headers?: Record<string, string>];

/** Answers the next requests to `wireConfig()`'s host with these replies, in order. Gives what was sent, but for schemas. */
export function script(...replies: ScriptedReply[]) {
  const sent: { method: string; path: string; headers: Record<string, string>; body: unknown }[] = [];
  const scope = nock('https://provider.test').persist();
  for (const method of ['GET', 'POST']) {
    scope.intercept(/.*/, method).reply(function (path, body) {
      if (path.startsWith('/api/openapi/')) return [200, SCHEMAS.fal];
      if (method === 'GET' && path.startsWith('/v1/models/')) {
        return [
          200,
          { openapi_schema: SCHEMAS.replicate, latest_version: { openapi_schema: SCHEMAS.replicate } },
        ];
      }
      sent.push({ method, path, headers: this.req.headers, body });
      return replies[sent.length - 1] ?? [599, 'The script has no more replies.'];
    });
  }
  onTestFinished(() => nock.cleanAll());
  return sent;
}

/** One test for each row. The call must use up exactly these replies, so it cannot have resent anything. */
export function itFails(
  call: () => Promise<unknown>,
  rows: [what: string, code: MediaErrorCode, message: RegExp, ...replies: ScriptedReply[]][],
) {
  it.each(rows)('reports %s as %s', async (_what, code, message, ...replies) => {
    const sent = script(...replies);
    await expect(call()).rejects.toMatchObject({ code, message: expect.stringMatching(message) });
    expect(sent).toHaveLength(replies.length);
  });
}

/** Matches the warnings about exactly these inputs. */
export const ignored = (...names: string[]) =>
  names.map((name) => expect.stringContaining(`"${name}" was ignored`));
