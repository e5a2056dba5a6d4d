// The benchmarks measure the compiled package, as users get it. "npm run bench" builds it first.
export { internalsOf } from '../../dist/runtime/create-runtime.js';
export { createHttpApp } from '../../dist/runtime/http/index.js';
export { startServer } from '../../dist/runtime/http/start-server.js';
export { createPgMediaStore, createRuntime, createSqliteMediaStore } from '../../dist/runtime/index.js';
export { createLibrary } from '../../dist/runtime/sessions/library/library.js';
export { samplePng } from '../../dist/runtime/testing/sample-media.js';
