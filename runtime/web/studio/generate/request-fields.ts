import type { TakeRequest } from '../../../http/studio/page-data.js';
import type { Field } from '../forms/field.js';

const seed: Field = { name: 'seed', label: 'Seed', control: 'integer', min: 0 };
const format: Field = { name: 'format', label: 'Format', control: 'line', example: 'mp3' };

const words = (name: string, label: string, example: string): Field => ({
  ...{ name, label, example },
  control: 'text',
  required: true,
});

/** The words of a request, then its options. */
export const REQUEST_FIELDS: Record<TakeRequest['kind'], [Field, ...Field[]]> = {
  image: [
    words('prompt', 'Prompt', 'A harbour at dusk, the last boats coming home'),
    { name: 'size', label: 'Size', control: 'line', example: '1024x1024' },
    { name: 'n', label: 'Pictures', control: 'integer', example: '1', min: 1 },
    { name: 'quality', label: 'Quality', control: 'line', example: 'high' },
    seed,
    {
      name: 'background',
      label: 'Background',
      control: 'choice',
      choices: ['transparent', 'opaque', 'auto'],
    },
    { name: 'negativePrompt', label: 'Keep out of the picture', control: 'text' },
  ],
  speech: [
    words('text', 'Text', 'The lamps are lit, and the tide is turning.'),
    { name: 'voice', label: 'Voice', control: 'line' },
    { name: 'speed', label: 'Speed', control: 'number', example: '1', min: 0 },
    format,
    { name: 'instructions', label: 'How to say it', control: 'text' },
  ],
  music: [
    words('prompt', 'Prompt', 'A slow waltz for an empty pier'),
    { name: 'durationSeconds', label: 'Seconds', control: 'number', min: 0 },
    seed,
    format,
    { name: 'lyrics', label: 'Lyrics', control: 'text' },
    { name: 'instrumental', label: 'Instrumental', control: 'toggle' },
  ],
};
