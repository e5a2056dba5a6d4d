import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';

/** An empty folder that lives as long as the current test. */
export function tempFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'mediawire-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}
