import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { parse, TomlError } from 'smol-toml';
import { decodeText } from '../../../sdk/decode-text.js';
import { MediaError, messageOf } from '../../../sdk/errors.js';
import type { Metadata } from '../../../sdk/index.js';

const MAX_BYTES = 1024 * 1024;

/** Likely causes of a syntax error, by the content of its line. The first match is reported. */
const LIKELY_CAUSES: [RegExp, string][] = [
  [/\0/, 'The file seems to be UTF-16. Save it as UTF-8.'],
  [/^```/, 'Remove the Markdown fence around the text.'],
  [/[‘’“”„«»]/, 'The line has typographic quotes. Use straight ones (").'],
  [/[^\S \t\r]|\u200b/, 'The line has a no-break or invisible space. Use ordinary spaces.'],
  [/\r./, 'The lines end in a bare carriage return. Save the file with LF or CRLF.'],
  [/\\/, "Put text with backslashes in single quotes, as in 'C:\\folder'."],
  [/=\s*(True|False|TRUE|FALSE)\b/, 'Write true and false in lower case.'],
  [/^[^=]*=[ \t]*(?!true|false)[a-z$]/i, 'Put text in double quotes, as in model = "name".'],
  [/^\s*(;|\/\/)|["\]}\d]\s+(;|\/\/)/, 'Start a comment with #.'],
  [/=\s*\d[\d.]*(,\d| \d| ?[a-z%])/i, 'Write a bare number, such as 120000 or 1.5, and put text in quotes.'],
  [/^\s*\w+\s*:/, 'Write key = "value", with an equals sign.'],
];

/** `label` names the source in messages. */
export function parseDocument(source: string, label: string): Metadata {
  checkSize(Buffer.byteLength(source), label);
  return parseToml(source, label);
}

/** Git's marks pass as text in a sheet, a multi-line string or an SVG, and would be paid for or shipped. */
export function refuseMergeConflict(text: string, label: string): void {
  const at = text.search(/^"?(<{7,}|>{7,}) /m);
  if (at < 0) return;
  const problem = `${label} holds an unresolved merge conflict at line ${text.slice(0, at).split('\n').length}`;
  throw new MediaError('CONFIG_ERROR', `${problem}. Keep the lines that you want, and delete Git's marks.`);
}

/** Explains a syntax error by its likely cause. The caller limits the size. */
export function parseToml(source: string, label: string): Metadata {
  // CRLF inside a multi-line string would change the promptHash from one checkout to the next.
  const text = source.replace(/^\ufeff/, '').replaceAll('\r\n', '\n');
  refuseMergeConflict(text, label);
  try {
    return parse(text);
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    // The rest of the parser's message quotes the line, which may hold a key. So it is not kept as `cause`.
    const reason = error.message.split('\n', 1).join().replace('Invalid TOML document: ', '');
    const line = text.split('\n')[error.line - 1] ?? '';
    const remedy = LIKELY_CAUSES.find(([sign]) => sign.test(line))?.[1] ?? 'Correct that line.';
    const place = `line ${error.line}, column ${error.column}`;
    throw new MediaError('CONFIG_ERROR', `${label} is not valid TOML at ${place}: ${reason}. ${remedy}`);
  }
}

export async function readDocument(path: string): Promise<Metadata> {
  const bytes = await buffer(createReadStream(path, { end: MAX_BYTES })).catch((cause: unknown) => {
    const message =
      (cause as NodeJS.ErrnoException).code === 'ENOENT'
        ? `${path} does not exist. Run "mediawire init" to write one, or give the path of yours.`
        : `${path} cannot be read (${messageOf(cause)}). Give the path of a readable llm.toml.`;
    throw new MediaError('CONFIG_ERROR', message, { cause });
  });
  checkSize(bytes.length, path);
  return parseDocument(decodeText(bytes, path), path);
}

function checkSize(bytes: number, label: string): void {
  if (bytes <= MAX_BYTES) return;
  throw new MediaError('CONFIG_ERROR', `${label} is over 1 MiB. Keep large content in files of its own.`);
}
