// Builds what runs in a browser: `mediawire/browser` with its declarations, and the studio page.
import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { bundleStudio } from './bundle-studio.mjs';

const pathOf = (url) => fileURLToPath(new URL(url, import.meta.url));
const tsc = pathOf(import.meta.resolve('typescript/bin/tsc'));

execFileSync(process.execPath, [tsc, '--project', pathOf('browser')], { stdio: 'inherit' });
await bundleStudio(pathOf('../../dist/runtime/web/studio'));
