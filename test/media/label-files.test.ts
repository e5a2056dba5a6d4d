import { expect, it } from 'vitest';
import { labelFiles } from '../../runtime/core/media/caller.js';
import { MAX_LABEL_LENGTH } from '../../runtime/core/store/labels.js';

it("labels a narration's parts with the two ends of its text, and not with a copy of all of it", () => {
  const text = 'The last boats came home on the tide. '.repeat(5000);
  const whole = { id: 'whole', mime: 'audio/wav', size: 1 };

  const [, ...parts] = labelFiles([whole], { input: { text } }, ['first', 'second']);

  const label = expect.stringMatching(/^Part of: The last boats.*….*on the tide\.$/);
  expect(parts[0].label).toHaveLength(MAX_LABEL_LENGTH);
  expect(parts).toEqual([
    { mediaId: 'first', label },
    { mediaId: 'second', label },
  ]);
});
