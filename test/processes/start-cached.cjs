/* Runs the bundle that it is given, with the code that V8 compiled for an earlier process. Node 20 has no such cache of its own. */
const { existsSync, readFileSync, renameSync, writeFileSync } = require('node:fs');
const { createRequire } = require('node:module');
const { pathToFileURL } = require('node:url');
const { Script } = require('node:vm');

/** V8 compiles a function when it is first called, so the cache is worth more after some work. */
const WARM_AFTER_MESSAGES = 16;

const bundle = process.argv[2];
const cache = `${bundle}.${process.version}.cache`;
const cachedData = existsSync(cache) ? readFileSync(cache) : undefined;
const script = new Script(readFileSync(bundle, 'utf8'), { filename: bundle, cachedData });
script.runInThisContext()(createRequire(bundle), pathToFileURL(bundle).href);

let messages = 0;
process.on('message', () => {
  if (++messages !== WARM_AFTER_MESSAGES || script.cachedDataRejected === false) return;
  writeFileSync(`${cache}.${process.pid}`, script.createCachedData());
  renameSync(`${cache}.${process.pid}`, cache);
});
