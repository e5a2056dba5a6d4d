import { useEffect, useRef, useState } from 'preact/hooks';
import type { InlineMedia, UserContent } from '../../../../../sdk/file-store.js';
import {
  MAX_MEDIA_BYTES_PER_FILE,
  MAX_MEDIA_BYTES_PER_SESSION,
} from '../../../../features/attachments/limits.js';
import { randomId } from '../../../browser/follow-action.js';
import { dataUrlOf } from '../../../browser/media-client.js';
import { ApiError } from '../api/request.js';
import { kindOf } from '../media/player.js';
import { draftKeyOf, readPreference, TAB_ID, useDraft, writePreference } from '../shell/drafts.js';
import { formatBytes } from '../ui/format.js';

/** A file in the composer. */
export interface Draft {
  file: File;
  /** Unique in the composer, since a refusal names its file and every pasted picture is "image.png". */
  name: string;
}

export function withFiles(drafts: readonly Draft[], files: readonly File[]): Draft[] {
  const taken = new Set(drafts.map(({ name }) => name));
  const added = files.map((file) => {
    let name = file.name;
    for (let copy = 2; taken.has(name); copy++) name = file.name.replace(/(\.\w+)?$/, ` (${copy})$1`);
    taken.add(name);
    return { file, name };
  });
  return [...drafts, ...added];
}

/** For each draft, the limit that it breaks. The server's own check is the one that counts. */
export function brokenLimits(drafts: readonly Draft[], usedBytes: number): (string | undefined)[] {
  let room = Math.max(0, MAX_MEDIA_BYTES_PER_SESSION - usedBytes);
  return drafts.map(({ file: { size } }) => {
    if (size > MAX_MEDIA_BYTES_PER_FILE) {
      return `Over the limit of ${formatBytes(MAX_MEDIA_BYTES_PER_FILE)} for one file.`;
    }
    if (size > room) return `The session has only ${formatBytes(room)} left for attachments.`;
    room -= size;
    return undefined;
  });
}

async function toBlock({ file, name }: Draft): Promise<InlineMedia> {
  const kind = kindOf(file.type);
  return {
    type: kind === 'image' || kind === 'audio' ? kind : 'document',
    data: (await dataUrlOf(file)).split(',')[1] ?? '',
    mimeType: file.type || 'application/octet-stream',
    name,
  };
}

/** Throws an `ApiError` that names each unreadable file, as the server would. */
export async function toContent(text: string, drafts: readonly Draft[]): Promise<UserContent[]> {
  const blocks = await Promise.all(drafts.map((draft) => toBlock(draft).catch(() => undefined)));
  const error = 'This could not be read. Is it a folder, or has it moved?';
  const unread = drafts.filter((_, index) => !blocks[index]).map(({ name }) => [name, error]);
  if (unread.length > 0) throw new ApiError({ error, fields: Object.fromEntries(unread) });
  const words: UserContent[] = text.trim() === '' ? [] : [{ type: 'text', text }];
  return [...words, ...blocks.filter((block) => block !== undefined)];
}

interface MessageDraft {
  /** The id that it is sent under. Each edit makes a new one, so only the very same message counts as a repeat. */
  id: string;
  text: string;
  files: Draft[];
  /** False until the files of an earlier visit are back. */
  isRestored: boolean;
  setText(text: string): void;
  changeFiles(change: (files: Draft[]) => Draft[]): void;
  /** Whether a file is in the composer at this moment, for code that has waited since it was drawn. */
  stillHas(file: Draft): boolean;
}

/** The files are in the browser's database, which unlike its storage can hold them. Each tab has its own list there. */
export function useMessageDraft(sessionId: string): MessageDraft {
  const filesKeyOf = (tab: string): string => draftKeyOf(sessionId, `files ${tab}`);
  const [{ id, text, tab }, update] = useDraft(draftKeyOf(sessionId, 'message'), {
    id: randomId(),
    text: '',
    tab: TAB_ID,
  });
  const [files, setFiles] = useState<Draft[]>();
  const latest = useRef<Draft[]>([]);

  function save(all: Draft[]): Promise<void> {
    latest.current = all;
    return writePreference(filesKeyOf(TAB_ID), all.length > 0 ? all : undefined).catch(() => {});
  }

  const [restoring] = useState(async () => {
    latest.current =
      ((await readPreference(filesKeyOf(tab)).catch(() => undefined)) as Draft[] | undefined) ?? [];
    if (tab === TAB_ID) return;
    // This tab started from another's draft, and now takes a copy of its files.
    await save(latest.current);
    update({ tab: TAB_ID });
  });

  useEffect(() => void restoring.then(() => setFiles(latest.current)), []);

  function changeFiles(change: (files: Draft[]) => Draft[]): void {
    void restoring.then(() => {
      void save(change(latest.current));
      update({ id: randomId() });
      setFiles(latest.current);
    });
  }

  return {
    ...{ id, text, changeFiles },
    files: files ?? [],
    isRestored: files !== undefined,
    setText: (typed) => update({ id: randomId(), text: typed }),
    stillHas: (file) => latest.current.includes(file),
  };
}
