import { jsonSchema, type ToolSet, tool } from 'ai';
import type { Runtime, Session } from 'mediawire';

/** Pass the result as `tools` to `generateText` or `streamText`. */
export function actionTools(runtime: Runtime, session: Session): ToolSet {
  return Object.fromEntries(
    runtime.actions().map(({ id, description, inputSchema }) => [
      id.replace(/[^\w-]/g, '_'),
      tool({
        description,
        inputSchema: jsonSchema(inputSchema),
        execute: (input, { abortSignal }) => session.run(id, input, { signal: abortSignal }),
      }),
    ]),
  );
}
