import { fileURLToPath } from 'node:url';
import { defaultExclude, defineConfig } from 'vitest/config';
import { whyNoWitnesses } from './test/witnesses/availability.js';
import tsconfig from './tsconfig.json' with { type: 'json' };

// Tests and example plugins import the package by name, and get its source.
const alias = Object.entries(tsconfig.compilerOptions.paths).map(([name, [source]]) => ({
  find: new RegExp(`^${name}$`),
  replacement: fileURLToPath(new URL(`${source}`, import.meta.url)),
}));

export default defineConfig({
  resolve: { alias },
  test: {
    include: ['test/**/*.test.ts'],
    exclude: [...defaultExclude, ...(whyNoWitnesses() ? ['test/witnesses/**'] : [])],
    setupFiles: ['test/support/loopback-only.ts'],
    globalSetup: 'test/support/global-setup.ts',
    // Most tests wait for a server or a lease, so more workers than cores pay off.
    maxWorkers: 3,
    testTimeout: 60_000,
    hookTimeout: 120_000,
  },
});
