import type { ComponentChildren, JSX } from 'preact';
import { useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { Button, IconButton, OnceButton } from './controls.js';
import { useOperation } from './hooks.js';
import { Failure } from './layout.js';

interface DialogProps {
  title: string;
  size?: 'wide' | 'full';
  onClose(): void;
  children: ComponentChildren;
}

/** Modal for as long as it is rendered. The browser traps the focus, and gives it back on close. */
export function Dialog({ title, size, onClose, children }: DialogProps): JSX.Element {
  const element = useRef<HTMLDialogElement>(null);
  const titleId = useId();

  useLayoutEffect(() => {
    const dialog = element.current;
    dialog?.showModal();
    return () => dialog?.close();
  }, []);

  return (
    // One that is removed closes too, and nobody needs to hear of that.
    <dialog ref={element} class={size} aria-labelledby={titleId} onClose={() => element.current && onClose()}>
      <header class="row apart">
        <h2 id={titleId} class="clamp">
          {title}
        </h2>
        <IconButton icon="close" label="Close" onClick={onClose} />
      </header>
      {children}
    </dialog>
  );
}

interface ConfirmDialogProps {
  title: string;
  /** The label of the button that does it. */
  verb: string;
  tone?: 'danger' | 'primary';
  /** The dialog closes when this succeeds, and shows the error when it fails. */
  onConfirm(form: FormData): Promise<void>;
  onClose(): void;
  children: ComponentChildren;
}

export function ConfirmDialog(props: ConfirmDialogProps): JSX.Element {
  const { title, verb, tone = 'danger', onConfirm, onClose, children } = props;
  const task = useOperation();

  function submit(event: JSX.TargetedSubmitEvent<HTMLFormElement>): void {
    event.preventDefault();
    const form = new FormData(event.currentTarget);
    task.run(() => onConfirm(form).then(onClose));
  }

  return (
    <Dialog title={title} onClose={onClose}>
      <form class="stack" onSubmit={submit}>
        {children}
        <Failure error={task.error} />
        <div class="row end">
          <Button label="Cancel" onClick={onClose} />
          <OnceButton type="submit" class={tone} label={verb} isBusy={task.busy} />
        </div>
      </form>
    </Dialog>
  );
}

export function CopyCode({ code }: { code: string }): JSX.Element {
  const [isOpen, setOpen] = useState(false);
  const block = useRef<HTMLPreElement>(null);
  const [outcome, setOutcome] = useState('');

  async function copy(): Promise<void> {
    try {
      await navigator.clipboard.writeText(code);
      setOutcome('Copied');
    } catch {
      // Plain HTTP has no clipboard API, and a browser may refuse it anywhere.
      if (block.current) getSelection()?.selectAllChildren(block.current);
      setOutcome('The code is selected. Copy it with the keyboard.');
    }
  }

  function open(): void {
    setOutcome('');
    setOpen(true);
  }

  return (
    <>
      <IconButton icon="code" label="Copy as code" onClick={open} />
      {isOpen && (
        <Dialog title="The call as code" size="wide" onClose={() => setOpen(false)}>
          <pre ref={block}>{code}</pre>
          <div class="row end">
            <span class="muted" role="status">
              {outcome}
            </span>
            <Button class="primary" label="Copy" autofocus onClick={copy} />
          </div>
        </Dialog>
      )}
    </>
  );
}
