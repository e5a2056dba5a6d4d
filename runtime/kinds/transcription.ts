import { z } from 'zod';
import type { Kind } from './kind.js';
import * as reply from './reply-fields.js';
import * as field from './request-fields.js';
import * as setting from './setting-fields.js';

const segment = reply.timedText.extend({ speaker: z.string().optional() });

export const transcription: Kind = {
  callsIn: ({ speech }) => ({ generate: speech.transcribe, estimate: speech.estimate }),
  wireMethod: 'transcribe',
  inputSchema: z.strictObject({ audio: field.file, language: field.keyword }),
  fileFields: { audio: { family: 'audio' } },
  slotDefaults: { language: setting.text },
  replySchema: z
    .object({
      text: z.string(),
      segments: z.array(segment).optional().catch(undefined),
      usage: reply.usage,
      warnings: reply.warnings,
    })
    .transform(({ text, segments, ...rest }) => ({
      outputs: [],
      transcript: { text, ...(segments && { segments }) },
      ...rest,
    })),
  hashesSlotName: false,
  units: ['seconds'],
  expectedUsage: () => ({}),
};
