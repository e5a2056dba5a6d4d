// What the benchmarks compare with. From this folder it is the newest AI SDK, once that is installed here.
import { createRequire } from 'node:module';

export { createOpenAI } from '@ai-sdk/openai';
export { generateImage } from 'ai';

export const PEER_VERSION: string = createRequire(import.meta.url)('ai/package.json').version;
