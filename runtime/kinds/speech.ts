import { z } from 'zod';
import type { SpeechInput } from '../../sdk/index.js';
import type { Kind } from './kind.js';
import { audioReply } from './reply-fields.js';
import * as field from './request-fields.js';
import * as setting from './setting-fields.js';

const MAX_SPEECH_LENGTH = 200_000;

export const speech: Kind = {
  callsIn: (ctx) => ctx.speech,
  wireMethod: 'synthesize',
  family: 'audio',
  inputSchema: z.strictObject({
    text: field.required(field.prose(MAX_SPEECH_LENGTH)),
    voice: field.name,
    format: field.format,
    speed: field.positive,
    instructions: field.optionalText,
  }),
  fileFields: {},
  slotDefaults: {
    voice: setting.text,
    format: setting.text,
    speed: setting.amount,
    instructions: setting.text,
  } satisfies setting.DefaultsFor<SpeechInput>,
  replySchema: audioReply,
  hashesSlotName: true,
  units: ['characters', 'seconds'],
  expectedUsage: ({ text }) => ({ characters: String(text).length }),
};
