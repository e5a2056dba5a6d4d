import { z } from 'zod';
import { base64Bytes, MediaError, type WireSocket } from '../../sdk/index.js';
import { providerMessage, reasonInWords, refusal } from '../../sdk/reply-failure.js';
import { openaiUsage } from './api.js';

const text = z.string().nullish();
const problem = z.object({ type: text, code: text, message: text });

const eventSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('session.updated') }),
  z.object({ type: z.literal('response.output_audio.delta'), delta: base64Bytes.or(z.literal('')) }),
  z.object({ type: z.literal('response.output_audio_transcript.done'), transcript: z.string() }),
  z.object({
    type: z.literal('response.done'),
    response: z.object({
      status: z.string(),
      status_details: z.object({ reason: text, error: problem.nullish() }).nullish(),
      usage: openaiUsage,
    }),
  }),
  z.object({ type: z.literal('error'), error: problem }),
]);
const envelope = z.looseObject({ type: z.string() });

type RealtimeEvent = z.infer<typeof eventSchema>;

function realtimeFailure({ type, code, message }: z.infer<typeof problem>): MediaError {
  const said = providerMessage(JSON.stringify({ message: message || 'no reason was given', code }));
  const labels = `${type} ${code}`;
  const reason = reasonInWords(labels);
  if (reason) return refusal(reason, said);
  if (labels.includes('rate_limit')) return refusal('busy', said);
  if (labels.includes('invalid_')) return refusal('input', said);
  return new MediaError('PROVIDER_FAILED', `The provider failed: ${said}. Try again.`);
}

/** Gives `undefined` for the many events that speech has no use for. */
function parseEvent(message: string): RealtimeEvent | undefined {
  try {
    const event = envelope.parse(JSON.parse(message));
    const isUsed = eventSchema.options.some((option) => option.shape.type.value === event.type);
    return isUsed ? eventSchema.parse(event) : undefined;
  } catch {
    const said = providerMessage(message);
    throw new MediaError('PROVIDER_FAILED', `The provider sent no Realtime event: ${said}. Check the slot.`);
  }
}

/** The events of a Realtime socket. An error event, or a response that did not complete, is thrown. */
export async function* realtimeEvents(socket: WireSocket): AsyncGenerator<RealtimeEvent> {
  for await (const message of socket) {
    const event = parseEvent(message);
    if (event?.type === 'error') throw realtimeFailure(event.error);
    if (event?.type === 'response.done' && event.response.status !== 'completed') {
      const { status, status_details: details } = event.response;
      throw realtimeFailure(
        details?.error ?? { code: details?.reason, message: `the speech ended as ${status}` },
      );
    }
    if (event) yield event;
  }
}
