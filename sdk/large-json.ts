import { isAscii } from 'node:buffer';

const QUOTE = 0x22;
const BACKSLASH = 0x5c;

/** Below this, `JSON.parse` is as quick. */
const LONG_STRING_BYTES = 16 * 1024;

/** Whether the quotes at `open` and `close` enclose a whole string whose bytes are its characters. */
function isPlainString(body: Buffer, open: number, close: number): boolean {
  const content = body.subarray(open + 1, close);
  // No letter or digit can follow a quote that closes a string, so this one opens it.
  const opens = body[open - 1] !== BACKSLASH && /[\w+/]/.test(content.toString('latin1', 0, 1));
  return opens && isAscii(content) && !content.includes(BACKSLASH);
}

/**
 * `JSON.parse` for a reply that is mostly base64. Long strings are copied once, past the parser and
 * the JavaScript heap, where they would be copied three times and scanned byte by byte.
 */
export function parseLargeJson(body: Buffer): unknown {
  const decoder = new TextDecoder();
  const lifted = new Map<unknown, string>();
  let outline = '';
  let from = 0;
  for (let open = body.indexOf(QUOTE), close = open; open >= 0; open = close) {
    close = body.indexOf(QUOTE, open + 1);
    if (close - open < LONG_STRING_BYTES || !isPlainString(body, open, close)) continue;
    const marker = crypto.randomUUID();
    lifted.set(marker, body.toString('latin1', open + 1, close));
    outline += decoder.decode(body.subarray(from, open + 1)) + marker;
    from = close;
  }
  outline += decoder.decode(body.subarray(from));
  return lifted.size > 0
    ? JSON.parse(outline, (_, value) => lifted.get(value) ?? value)
    : JSON.parse(outline);
}
