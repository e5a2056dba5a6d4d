import { randomUUID } from 'node:crypto';
import { sampleVideo, squarePng } from '../sample-media.js';
import { type MockFault, NOT_MEDIA } from './faults.js';
import { bytesReply, type MockRequest, type Reply } from './http.js';

/** How the mock provider behaves when it is not told to misbehave. */
export interface MockProviderOptions {
  /** When set, submits and polls must carry this key. */
  apiKey?: string;
  /** Answers OpenAI image requests with links instead of base64. */
  links?: boolean;
  /** The poll at which a DashScope task has finished. Default 1. */
  pollsUntilDone?: number;
  /** The same request gives the same bytes. By default every charge gives new ones. */
  deterministic?: boolean;
  /** The size of each picture. */
  imageBytes?: number;
  /** What `Retry-After` says. Default 0, which keeps tests quick. */
  retryAfterSeconds?: number;
}

/** Answers a request. It throws a `ZodError` at one that the provider would find invalid. */
export type Routes = (request: MockRequest, fault: MockFault | undefined) => Reply;

/** Stands for a file, whose bytes are made when they are asked for. It holds the prompt. `null` is not media. */
type Seed = string | null;

const GROUNDS = { white: '#ffffff', black: '#000000', blue: '#0000ff', magenta: '#ff00ff' };

/** The background that a prompt asks for, so that `removeColor` finds it. Default: green. */
function groundIn(prompt: string): string {
  const named = Object.entries(GROUNDS).find(([name]) => prompt.toLowerCase().includes(`${name} background`));
  return named?.[1] ?? /#[\da-f]{6}\b/i.exec(prompt)?.[0] ?? '#00ff00';
}

/** The mock provider's state: its bill, and the links that it gave out. */
export class Account {
  charges = 0;
  /** The charges for each text. */
  readonly bill = new Map<string, number>();
  readonly links = new Map<string, Seed>();
  readonly origin: string;
  readonly options: MockProviderOptions;

  constructor(origin: string, options: MockProviderOptions) {
    this.origin = origin;
    this.options = options;
  }

  /** Bills a submit, and gives the seeds of the files that it bought. */
  charge(request: MockRequest, text: string, count: number, fault: MockFault | undefined): Seed[] {
    if (fault === 'empty') return [];
    this.addCharges(text, 1);
    const batch = `${text} ${this.options.deterministic ? JSON.stringify(request.body) : randomUUID()}`;
    const length = fault === 'fewer' ? count - 1 : count;
    return Array.from({ length }, (_, index) => (fault === 'not-media' ? null : `${index} ${batch}`));
  }

  addCharges(text: string, count: number): void {
    this.charges += count;
    this.bill.set(text, (this.bill.get(text) ?? 0) + count);
  }

  picture(seed: Seed): Uint8Array {
    return seed === null ? NOT_MEDIA : squarePng(seed, groundIn(seed), this.options.imageBytes);
  }

  linkTo(seed: Seed, extension = 'png'): string {
    const path = `/files/${randomUUID()}.${extension}?signature=${randomUUID()}`;
    this.links.set(path, seed);
    return this.origin + path;
  }

  download(path: string, fault: MockFault | undefined): Reply {
    const seed = this.links.get(path);
    if (seed === undefined) {
      return bytesReply('application/xml', Buffer.from('<Error>Request has expired.</Error>'), 403);
    }
    const sent = fault === 'not-media' ? null : seed;
    if (!path.includes('.mp4')) return bytesReply('image/png', this.picture(sent));
    return bytesReply('video/mp4', sent === null ? NOT_MEDIA : sampleVideo(sent));
  }
}
