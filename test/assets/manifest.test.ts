import { describe, expect, test } from 'vitest';
import { readManifest } from '../../runtime/features/assets/manifest/read-manifest.js';
import { matchNames } from '../../runtime/features/assets/manifest/select-assets.js';
import { enterProject } from '../cli/project.js';
import { picture, STORY } from './asset-project.js';

function read(files: Record<string, string | Uint8Array>) {
  enterProject(files);
  return readManifest('assets.toml');
}

const ROWS = '[[rows]]\nfrom = "s.csv"\nname = "l/{id}"\nkind = "speech"\ntext = "{line}"\n';

function rowsOf(sheet: string | Uint8Array, more = '') {
  const { assets } = read({ 'assets.toml': ROWS + more, 's.csv': sheet });
  return Object.fromEntries([...assets.values()].map(({ name, input }) => [name, input]));
}

test('an asset comes after what it references', () => {
  expect([...read(STORY).assets.keys()].slice(0, 2)).toEqual(['mara/neutral', 'mara/sad']);
});

test('all problems are told at once, each with its line or row', () => {
  const toml = [
    '[defaults.image]\nqualty = "low"\n',
    picture('a', 'a', 'references = ["b"]\nsead = 4'),
    '[assets.note]\nkind = "transcription"\nprompt = """\n[assets.b]\n"""\n',
    picture('b', 'b', 'references = ["./none.png", "mara/nutral", "l/1"]'),
    picture('mara/neutral'),
    picture('Mara/Neutral'),
    picture('../up'),
    `${ROWS}speed = "{speed}"\n[row]\n`,
  ].join('');
  const sheet = 'id,line,speed\n1,Hi,\n2,,1\n\n,Lost,\n4,Hi,fast\n1,Again,\n5,Oh, no,1\n';
  let message = '';
  try {
    read({ 'assets.toml': toml, 's.csv': sheet });
  } catch (error) {
    expect(error.code).toBe('CONFIG_ERROR');
    message = error.message;
  }
  expect(message.split('\n  ').sort()).toMatchInlineSnapshot(`
    [
      "Nothing was built, because of 12 problems:",
      "assets.toml, line 16: b: "references": "l/1" is speech, and this field takes image files.",
      "assets.toml, line 16: b: "references": No asset is named "mara/nutral". Did you mean "mara/neutral"?",
      "assets.toml, line 16: b: "references": There is no file none.png.",
      "assets.toml, line 21: The name "Mara/Neutral" and "mara/neutral" (assets.toml, line 17) would be one file on Windows and macOS. Rename one.",
      "assets.toml, line 25: The name "../up" leaves the folder. Write a name such as "mara/sad".",
      "assets.toml, line 2: "qualty" is not a field of the kind image. Did you mean "quality"?",
      "assets.toml, line 35: "row" is not known. Did you mean "rows"?",
      "assets.toml, line 7: a: "sead" is not a field of the kind image. Did you mean "seed"?",
      "assets.toml, line 9: note: "transcription" is not a kind that makes files. Choose from image, speech, music, sound, video.",
      "s.csv, row 6: l/4: "speed" is "fast", and must be a number such as 1200 or 1.5.",
      "s.csv, row 7: The name "l/1" is also the name at s.csv, row 2. Rename one.",
      "s.csv, row 8: It has more cells than the header. Put a cell that holds "," in quotes.",
    ]
  `);
});

test.each([
  [picture('a', 'a', 'references = ["b"]') + picture('b', 'b', 'references = ["a"]'), /line 1: .*a → b → a/],
  [picture('a', 'a', 'references = ["a"]'), /cycle: a → a/],
  [
    picture('a', 'a', 'references = ["b"]\nsead = 1') + picture('b', 'b', 'references = ["a"]'),
    /"seed".*a → b → a/s,
  ],
  [picture('a', 'a', 'n = 2') + picture('a.2'), /line 5: The name "a.2" and "a"/],
  [picture('Cast/a') + picture('cast/b'), /spell one folder in two ways/],
  [picture('/etc/a'), /leaves the folder/],
  [picture('a\\\\b'), /backslash/],
  [picture('two\\nlines'), /a file name cannot/],
  [picture('.pack-lock'), /starts or ends with a dot/],
  [picture('é'.repeat(101)), /too long/],
  ['[assets.mara.sad]\nkind = "image"', /Put a name in quotes/],
  [
    '[assets]\na = { kind = "image", prompt = "a" }\nb = { kind = "image" }',
    /line 3: b: "prompt" is missing/,
  ],
  ['[assets.a]\nkind = "image"\nprompt = “a”', /line 3.*typographic quotes/],
  ['[[rows]]\nfrom = "s.csv"\nname = "same"', /line 3: Give each row a name/],
  [`${picture('a', 'a', 'metadata = { due = 2027-02-30 }')}[assets.b]`, /assets\.toml: b: "kind" is missing/],
  [ROWS, /s\.csv does not exist/],
])('refuses %j', (toml, message) => {
  expect(() => read({ 'assets.toml': toml })).toThrow(message);
});

test('a chain of references may be longer than the call stack is deep', () => {
  const rows = Array.from({ length: 15_000 }, (_, id) => `${id},${id < 14_999 ? id + 1 : ''}`);
  const toml =
    '[[rows]]\nfrom = "s.csv"\nname = "{id}"\nkind = "image"\nprompt = "a"\nreferences = ["{next}"]';
  expect([...read({ 'assets.toml': toml, 's.csv': `id,next\n${rows.join('\n')}` }).assets.keys()][0]).toBe(
    '14999',
  );
});

test.each([
  ['lines', 3],
  ['lines/00?', 3],
  ['*/sad', 1],
  ['**/00*', 3],
  ['**', 5],
])('the pattern %s selects %i', (pattern, count) => {
  expect(matchNames(read(STORY), [pattern]).size).toBe(count);
});

describe('a sheet', () => {
  const clean = 'id,line\n001,"Café, then?"\n002,"Two\nlines"\n';

  test.each([
    ['clean', clean],
    ['with a BOM and CRLF', `\ufeff${clean.replaceAll('\n', '\r\n')}`],
    ['with bare carriage returns', clean.replaceAll('\n', '\r')],
    ['decomposed', clean.normalize('NFD')],
    ['with semicolons', 'sep=;\nid;line\n001;Café, then?\n002;"Two\nlines"'],
    ['with tabs and empty cells', 'note\tid\tx\tline\n\t001\t\tCafé, then?\n\t002\t\t"Two\nlines"\n'],
    ['with a loose header', clean.replace('id,line', ' ID , Line ,,')],
    ['with a title', `"Act one, draft",\n\nAsk "Tom" first\n${clean}`],
    ['with empty rows and notes', 'id,line,note\n\n001,"Café, then?",\n,,\n,,Scene 2\n002,"Two\nlines"\n \n'],
    ['with ruled lines', 'id|line\n---|:---\n001|Café, then?\n======|======\n002|"Two\nlines"'],
    ['with spaces around cells', 'id, line\n 001 , " Café, then?\u00a0" \n002, "Two\nlines"'],
    ['with its header repeated', clean.replace('002', 'id,line\n002')],
  ])('%s gives the same requests', (_, sheet) => {
    expect(rowsOf(sheet)).toEqual({ 'l/001': { text: 'Café, then?' }, 'l/002': { text: 'Two\nlines' } });
  });

  test('keeps typed quotation marks, and never reads a cell as a template', () => {
    expect(rowsOf('id\tline\n1\tSay "hi" to {id}\n2\t"Go," she said\n', 'instructions = "{{{id}}}"')).toEqual(
      {
        'l/1': { text: 'Say "hi" to {id}', instructions: '{1}' },
        'l/2': { text: '"Go," she said', instructions: '{2}' },
      },
    );
  });

  test('gives numbers to the fields that take them, and defaults to empty cells', () => {
    const more = 'speed = "{Speed}"\n[defaults.speech]\nspeed = 0.9';
    expect(rowsOf('id;line;speed\n1;007;1,25\n2;b;\n3;c;1.5E+00', more)).toEqual({
      'l/1': { text: '007', speed: 1.25 },
      'l/2': { text: 'b', speed: 0.9 },
      'l/3': { text: 'c', speed: 1.5 },
    });
  });

  test.each([
    [Buffer.from(clean, 'latin1'), /not UTF-8.*"CSV UTF-8"/],
    [Buffer.from('id,line\n1,a', 'utf16le'), /not UTF-8/],
    ['Title\nid,lines\n1,a', /row 2: There is no column "line" \(did you mean "lines"\?\)/],
    ['id,line,Line\n1,a,b', /Two columns are called "line"/],
    ['id,line\n1,a\n2,"b\n3,c', /row 3: A quotation mark is left open/],
    ['id,line\n1,"a\n2,b\n3,"c"\n', /row 2: A quotation mark is left open/],
    ['', /is empty/],
  ])('that cannot be read says why: %#', (sheet, message) => {
    expect(() => rowsOf(sheet)).toThrow(message);
  });

  test('does not guess at a number with a comma before three digits', () => {
    expect(() => rowsOf('id;line;s\n1;a;1,250', 'speed = "{s}"')).toThrow(/row 2: l\/1: "speed" is "1,250"/);
  });
});
