import { MediaError } from '../../../sdk/errors.js';
import type { InlineMedia, UserContent } from '../../../sdk/index.js';
import { canonicalMime } from '../../formats/mime.js';
import { armFor } from '../arm-for.js';

/** One provider's blocks. `media` gives `undefined` for what the provider cannot carry. */
interface ContentFormat<Block> {
  text(text: string): Block;
  media(media: InlineMedia): Block | undefined;
}

const LABELS = { image: 'Image', document: 'Document', audio: 'Audio' };

/** A model that is told of a file can ask for it in another form. One that is shown nothing guesses. */
function asText(block: UserContent): string {
  switch (block.type) {
    case 'text':
      return block.text;
    case 'form-response':
      return `[Form response: ${JSON.stringify(block.values)}]`;
    case 'file-ref':
      return `[Attached file: ${block.name}]`;
    case 'image':
    case 'document':
    case 'audio':
      return `[${LABELS[block.type]}: ${block.name || block.mimeType}]`;
    default: {
      const { type } = block as { type: unknown };
      throw new MediaError(
        'INVALID_REQUEST',
        `A "${type}" block is not user content. Format it in the host.`,
      );
    }
  }
}

function asMedia<Block>(block: UserContent, format: ContentFormat<Block>): Block | undefined {
  if (block.type !== 'image' && block.type !== 'document' && block.type !== 'audio') return undefined;
  const type = armFor(block.mimeType);
  return type ? format.media({ ...block, type, mimeType: canonicalMime(block.mimeType) }) : undefined;
}

export function formatContent<Block>(content: readonly UserContent[], format: ContentFormat<Block>): Block[] {
  // A composer sends empty text beside a file with no caption, and it says nothing to the model.
  return content
    .filter((block) => block.type !== 'text' || block.text.trim() !== '')
    .map((block) => asMedia(block, format) ?? format.text(asText(block)));
}
