// What the private routes tell the page. The page imports these, so nothing here may depend on Node.
import type { UserContent } from '../../../sdk/file-store.js';
import type { MediaRef } from '../../../sdk/media-store.js';
import type { Usage } from '../../../sdk/requests.js';
import type { ConfigProblem, SlotSummary } from '../../config/slot.js';

export interface SlotReport {
  slots: SlotSummary[];
  problems: ConfigProblem[];
}

export interface ActionSummary {
  /** `<pluginId>/<name>`. */
  id: string;
  description?: string;
  /** JSON Schema of the input. */
  schema?: object;
}

export interface TakeRequest {
  kind: 'image' | 'speech' | 'music';
  slot: string;
  input: Record<string, unknown>;
  take: number;
}

/** A request made in the studio, and its latest answer. */
export interface Take extends TakeRequest {
  model: string;
  promptHash: string;
  refs: MediaRef[];
  warnings: string[];
  cached: boolean;
  /** ISO 8601. */
  answeredAt: string;
}

export interface Thread {
  messages: { id: string; content: UserContent[] }[];
  /** How much of the session's allowance for attachments is gone. */
  usedBytes: number;
}

export interface SpendingTotals {
  attempts: number;
  done: number;
  failed: number;
  unknown: number;
  pending: number;
  usage: Usage;
}

export interface Spending {
  total: SpendingTotals;
  groups: (SpendingTotals & { sessionId: string; pluginId: string; slot: string })[];
  unknown: {
    attemptId: string;
    slot: string;
    provider: string;
    model: string;
    createdAt: string;
    reason: string;
  }[];
}
