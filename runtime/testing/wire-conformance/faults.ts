import type { MediaErrorCode } from '../../../sdk/index.js';
import { bytesReply, htmlReply, jsonReply, type Reply } from '../mock/faults.js';

/** Given to the wire as its key, and then looked for in all that comes back. */
export const MARKER_KEY = 'marker-key-5f1c9e7a3b';

/** A reply in place of the provider's, half of the provider's own, or none at all. */
export type Fault = Reply | 'cut' | 'hang';

export interface BadReply {
  name: string;
  fault: Fault;
  /** What a submit that meets it may fail with. */
  codes: readonly MediaErrorCode[];
  /** Set where a poll may take it for the provider's word that the job has failed. */
  mayEndTask?: true;
}

const BAD_REPLY_CODES = ['PROVIDER_FAILED', 'PROVIDER_REFUSED', 'INVALID_MEDIA', 'OUTCOME_UNKNOWN'] as const;

/** It quotes the key, as some providers do. */
function errorReply(status: number): Reply {
  const reply = jsonReply({ error: { message: `Nothing was made for ${MARKER_KEY}.` } }, status);
  // Longer than the transport waits, so the wire sees the reply at once.
  if (status >= 429) reply.headers['retry-after'] = '3600';
  return reply;
}

export const BAD_REPLIES: readonly BadReply[] = [
  {
    name: 'a web page with status 200',
    fault: htmlReply(`Sign in, ${MARKER_KEY}`, 200),
    codes: BAD_REPLY_CODES,
  },
  {
    name: 'an error object with status 200',
    fault: errorReply(200),
    codes: BAD_REPLY_CODES,
    mayEndTask: true,
  },
  { name: 'an empty object', fault: jsonReply({}), codes: BAD_REPLY_CODES, mayEndTask: true },
  { name: 'an empty body', fault: bytesReply('application/json', new Uint8Array()), codes: BAD_REPLY_CODES },
  { name: 'a reply that breaks off', fault: 'cut', codes: ['OUTCOME_UNKNOWN'] },
  { name: 'status 401', fault: errorReply(401), codes: ['PROVIDER_REFUSED'] },
  { name: 'status 429', fault: errorReply(429), codes: ['RATE_LIMITED'] },
  { name: 'status 500', fault: errorReply(500), codes: ['OUTCOME_UNKNOWN'] },
];
