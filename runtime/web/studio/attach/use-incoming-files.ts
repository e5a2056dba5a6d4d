import { useLayoutEffect, useState } from 'preact/hooks';

/** Takes files that are dropped or pasted anywhere on the page. Gives whether some are being dragged over it. */
export function useIncomingFiles(isActive: boolean, onFiles: (files: File[]) => void): boolean {
  const [isDragging, setDragging] = useState(false);

  useLayoutEffect(() => {
    if (!isActive) return;
    const controller = new AbortController();

    function accept(event: Event, transfer: DataTransfer | null): void {
      setDragging(false);
      if (!transfer?.files.length) return;
      event.preventDefault();
      onFiles([...transfer.files]);
    }

    function invite(event: DragEvent): void {
      if (!event.dataTransfer?.types.includes('Files')) return;
      event.preventDefault();
      setDragging(true);
    }

    const { signal } = controller;
    addEventListener('dragover', invite, { signal });
    addEventListener('dragleave', (event) => event.relatedTarget ?? setDragging(false), { signal });
    addEventListener('drop', (event) => accept(event, event.dataTransfer), { signal });
    document.addEventListener('paste', (event) => accept(event, event.clipboardData), { signal });
    return () => controller.abort();
  }, [isActive, onFiles]);

  return isDragging;
}
