// Replaces a named file in the folder given, and is killed just before its nth step on the disk.
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { createFolderFileStore } from '../../runtime/features/attachments/stores/folder-file-store.js';

const [folder, lastStep] = process.argv.slice(2);
let steps = 0;
const step = () => ++steps === Number(lastStep) && process.kill(process.pid, 'SIGKILL');

for (const [owner, name] of [
  [fs, 'renameSync'],
  [fs.promises, 'rename'],
  [fs.promises, 'rm'],
]) {
  const original = owner[name];
  owner[name] = (...args) => {
    step();
    return original(...args);
  };
}
syncBuiltinESMExports();

async function* halves() {
  yield Buffer.from('the new ');
  step();
  yield Buffer.from('text');
}
await createFolderFileStore(folder).put('a', 'text/csv', halves(), { sessionId: 's', messageId: 'new' });
