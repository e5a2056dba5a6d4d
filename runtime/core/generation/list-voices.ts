import { amended, MediaError } from '../../../sdk/errors.js';
import { type SpeechWire, type Voice, z } from '../../../sdk/index.js';
import type { Config } from '../config/slot.js';
import type { Transport } from '../net/contract.js';
import { callForFree } from '../net/invoke-wire.js';
import type { WireRegistry } from '../plugins/wire-registry.js';

const TIMEOUT_MS = 60_000;

const voiceList = z.array(
  z.object({ id: z.string(), name: z.string().optional(), description: z.string().optional() }),
);

/** The provider's own list of a speech slot's voices. */
export async function listVoices(
  { wires, transport }: { wires: WireRegistry; transport: Transport },
  config: Config,
  name: string | undefined,
): Promise<Voice[]> {
  const slot = config.resolve('speech', name);
  const wire = wires.resolve(slot, () => undefined) as SpeechWire;
  const list = wire.voices?.bind(wire);
  if (!list) {
    const message = `The wire "${slot.wireId}" of slot "${slot.name}" cannot list voices. See its provider's own pages.`;
    throw new MediaError('INVALID_REQUEST', message);
  }

  const params = {
    model: slot.model,
    providerRequestMetadata: slot.wireMetadata,
    configDir: config.directory,
  };
  const call = { slot, wire, signal: AbortSignal.timeout(TIMEOUT_MS) };
  return callForFree(transport, call, async (target, context) =>
    voiceList.parse(await list(target, params, context)),
  ).catch((error: MediaError) => {
    throw amended(error, { message: `Could not list the voices of slot "${slot.name}". ${error.message}` });
  });
}
