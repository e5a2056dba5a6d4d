import { existsSync } from 'node:fs';

/** Why the tests in this folder cannot run here, if they cannot. Their packages are installed apart. */
export function whyNoWitnesses() {
  if (Number.parseInt(process.versions.node, 10) < 22) return 'they need Node 22 or later';
  if (!existsSync(new URL('node_modules', import.meta.url))) return 'they are not installed';
}
