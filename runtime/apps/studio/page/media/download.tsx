import type { JSX } from 'preact';
import { fileNameFor } from '../../../../core/media/file-name.js';
import { request, storedUrl } from '../api/request.js';
import { Button, IconButton } from '../ui/controls.js';
import { Dialog } from '../ui/dialog.js';
import { useOperation } from '../ui/hooks.js';
import { Failure } from '../ui/layout.js';

const MAX_STEM_LENGTH = 60;

/** A file that can be saved. */
export interface Download {
  id: string;
  mime: string;
  /** What the page calls it. */
  name: string;
  /** Tells it from other files of that name, as in "take 2". */
  suffix?: string;
  /** Its route. Default: that of the stored file with this id. */
  path?: string;
}

function saveFrom(url: string, fileName: string, suffix?: string): void {
  const download = suffix ? fileName.replace(/(\.\w+)?$/, ` (${suffix})$1`) : fileName;
  Object.assign(document.createElement('a'), { href: url, download }).click();
}

export function DownloadButton({ file, isCompact }: { file: Download; isCompact?: boolean }): JSX.Element {
  const task = useOperation();
  const Control = isCompact ? IconButton : Button;
  const { id, name, suffix, path = storedUrl(id) } = file;

  async function save(): Promise<void> {
    // A browser would save a refusal as if it were the file.
    await request('HEAD', path);
    saveFrom(path, fileNameFor({ ...file, label: name.replace(/\s+/g, ' ') }), suffix);
  }

  return (
    <>
      <Control icon="download" label="Download" onClick={() => task.run(save)} />
      {task.error !== undefined && (
        <Dialog title="Nothing was downloaded" onClose={task.clear}>
          <Failure error={task.error} />
        </Dialog>
      )}
    </>
  );
}

/** Downloads text that the page made, named after the start of `name`. The browser replaces what a name cannot hold. */
export function saveText(text: string, name: string, extension: string, suffix?: string): void {
  const stem = [...name.replace(/\s+/g, ' ')]
    .slice(0, MAX_STEM_LENGTH)
    .join('')
    .replace(/[\s.]+$/, '');
  const url = URL.createObjectURL(new Blob([text], { type: 'application/octet-stream' }));
  saveFrom(url, `${stem}.${extension}`, suffix);
  setTimeout(() => URL.revokeObjectURL(url));
}
