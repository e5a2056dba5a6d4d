import { existsSync } from 'node:fs';
import { samplePng } from 'mediawire/testing';
import { parse } from 'smol-toml';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { manifestSchema } from '../../runtime/apps/cli/editor-schemas.js';
import { readManifest } from '../../runtime/features/assets/manifest/read-manifest.js';
import { fileStemOf } from '../../runtime/features/assets/pack/asset-name.js';
import { enterProject } from '../cli/project.js';
import { assetProject, picture, run } from './asset-project.js';

function read(toml: string, sheet: string | Uint8Array = '', more = {}) {
  enterProject({ 'assets.toml': toml, 's.csv': sheet, ...more });
  const manifest = readManifest('assets.toml');
  const inputs = Object.fromEntries([...manifest.assets].map(([name, { input }]) => [name, input]));
  const texts = Object.fromEntries(
    Object.entries(inputs).map(([name, one]) => [name, one.text ?? one.prompt]),
  );
  const reasons = Object.fromEntries(
    manifest.skipped.map(({ name, place, reason }) => [name, `${place}: ${reason}`]),
  );
  return { ...manifest, inputs, texts, reasons };
}

const speech = (name: string, text: string, more = '') =>
  `[[rows]]\nfrom = "s.csv"\nname = "${name}"\nkind = "speech"\ntext = "${text}"\n${more}\n`;
const LINES = speech('{id}', '{line}');
const oneLine = (line: string) => `id,line\n1,"${line.replaceAll('"', '""')}"`;

const CAST = `[vars]
medium = "Watercolour"
style = "{medium}, soft light."
look = "Somebody"

[[rows]]
from = "s.csv"
each = { mood = ["calm", "sad"] }
name = "cast/{id}/{mood}"
kind = "image"
prompt = "{look}, {mood}. {style}"
size = "512x512"
`;

describe('a manifest without repetition', () => {
  test('makes an asset for each row and value, and a column wins over a variable', () => {
    expect(read(CAST, 'id,look\nmara,A pilot\ntom,A cook').texts).toEqual({
      'cast/mara/calm': 'A pilot, calm. Watercolour, soft light.',
      'cast/mara/sad': 'A pilot, sad. Watercolour, soft light.',
      'cast/tom/calm': 'A cook, calm. Watercolour, soft light.',
      'cast/tom/sad': 'A cook, sad. Watercolour, soft light.',
    });
    expect(read(CAST, 'id\nmara').texts['cast/mara/sad']).toBe('Somebody, sad. Watercolour, soft light.');
  });

  test('needs no sheet beside each', () => {
    const toml =
      '[[rows]]\neach = { a = ["x", "y"], n = [1, 2] }\nname = "{a}{n}"\nkind = "image"\nprompt = "{a}"\nseed = "{n}"';
    const { inputs } = read(toml);
    expect(Object.keys(inputs)).toEqual(['x1', 'x2', 'y1', 'y2']);
    expect(inputs.y2).toEqual({ prompt: 'y', seed: 2 });
  });

  test('lets one asset replace fields of its row, even a row that would be skipped', () => {
    const own = '[assets."cast/mara/sad"]\nprompt = "{Nick} in tears. {style}"\ntake = 2';
    const { inputs, assets, reasons } = read(CAST + own, 'id,look,nick\nmara,,Ace');
    expect(inputs).toEqual({
      'cast/mara/sad': { prompt: 'Ace in tears. Watercolour, soft light.', size: '512x512' },
    });
    expect(assets.get('cast/mara/sad').take).toBe(2);
    expect(Object.keys(reasons)).toEqual(['cast/mara/calm']);
  });

  test('fills variables into assets and defaults, and leaves other braces alone', () => {
    const toml = `[defaults.image]\nnegativePrompt = "{bad}"\n[assets.a]\nkind = "image"\nprompt = '{"a": {"b": 1}} {bad} {{bad}}'\n`;
    expect(read(`${toml}[vars]\nbad = "blur"`).inputs.a).toEqual({
      prompt: '{"a": {"b": 1}} blur {bad}',
      negativePrompt: 'blur',
    });
    expect(read(toml).inputs.a).toEqual({ prompt: '{"a": {"b": 1}} {bad} {{bad}}', negativePrompt: '{bad}' });
  });

  const doubling = Array.from({ length: 40 }, (_, n) => `v${n + 1} = "{v${n}}{v${n}}"`).join('\n');
  const ten = '[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]';
  test.each([
    [CAST + picture('a', '{stlye}'), /line 15: \{stlye\} is not a variable here. Did you mean "style"/],
    [CAST.replace('{style}"', '{stlye}"'), /no column "stlye"/],
    [CAST.replace('/{mood}', ''), /line 9: Put \{mood\} in the name/],
    [CAST.replace('["calm", "sad"]', '"calm"'), /line 8: "each" must be a table of lists/],
    [CAST.replace('from = "s.csv"', ''), /\{id\} is neither in "each" nor under \[vars\]/],
    [`${CAST}[assets."cast/mara/sda"]\nprompt = "Tears"`, /no row has this name/],
    [`${CAST}[assets."cast/mara/sad"]\nprompt = "{tears}"`, /line 13: .*\{tears\} is neither a column/],
    [`${CAST}[assets."cast/mara/sad"]\nsead = 1`, /line 14: "sead" is not a field/],
    ['[vars]\na = [1]', /line 2: The variable "a" must be text/],
    [`[vars]\nv0 = "a"\n${doubling}`, /"v17" is over 100000 characters/],
    [`[[rows]]\neach = { ${[...'abcdefghi'].map((key) => `${key} = ${ten}`)} }`, /more than 100000 assets/],
  ])('says what is wrong: %#', (toml, message) => {
    expect(() => read(toml, 'id,look\nmara,A pilot')).toThrow(message);
  });

  test('has a schema for editors, which knows templates and misspellings', () => {
    const schema = manifestSchema();
    expect(schema.safeParse(parse(`${CAST}seed = "{n}"\n[assets.a]\nfile = "a.png"`)).error).toBeUndefined();
    expect(schema.safeParse(parse(`${CAST}sead = 1`)).success).toBe(false);
    expect(JSON.stringify(z.toJSONSchema(schema, { io: 'input' }))).toContain('"markup"');
  });
});

describe("a person's file", () => {
  const files = { 'logo.bin': samplePng('logo'), 'theme.OGG': 'OggS', 'notes.txt': 'Notes' };

  test('has the kind of its bytes or extension, and can be referenced or replace a row', () => {
    const toml = `${CAST}[assets."cast/mara/sad"]\nfile = "./logo.bin"\n[assets.theme]\nfile = "theme.OGG"\nkind = "music"\n`;
    const manifest = read(toml + picture('b', 'b', 'references = "cast/mara/sad"'), 'id\nmara', files);
    expect([...manifest.files.values()].map(({ name, kind, file }) => [name, kind, file.mime])).toEqual([
      ['theme', 'music', 'audio/ogg'],
      ['cast/mara/sad', 'image', 'image/png'],
    ]);
    expect(manifest.inputs.b.references).toEqual([
      { path: 'logo.bin', sha256: manifest.files.get('cast/mara/sad').file.sha256 },
    ]);
  });

  test.each([
    ['file = "none.png"', /line 2: a: There is no file none.png/],
    ['file = "notes.txt"', /not a picture, audio or video/],
    ['file = "logo.bin"\nkind = "music"', /line 3: .*image\/png, so its kind cannot be "music"/],
    ['file = "logo.bin"\nprompt = "A logo"', /line 3: .*not generated. Remove prompt/],
    [
      `file = "theme.OGG"\n${picture('b', 'b', 'references = "a"')}`,
      /"a" is sound, and this field takes image/,
    ],
  ])('is refused with %j', (fields, message) => {
    expect(() => read(`[assets.a]\n${fields}`, '', files)).toThrow(message);
  });

  test.each(['[assets.a]\nfile = "a.svg"', picture('a', 'a', 'references = "./a.svg"')])(
    "is refused where it is an SVG that holds Git's conflict marks: %j",
    (toml) => {
      const svg = '<svg>\n<<<<<<< HEAD\n<rect/>\n=======\n<path/>\n>>>>>>> side\n</svg>';
      expect(() => read(toml, '', { 'a.svg': svg })).toThrow(
        /a.svg holds an unresolved merge conflict at line 2/,
      );
    },
  );
});

describe('a row that cannot be made yet', () => {
  const ICONS =
    '[[rows]]\nfrom = "s.csv"\nname = "{id}"\nkind = "image"\nprompt = "{desc}{more}. Watercolour."\n';

  test('is skipped and listed, with what references it, and the rest stays', () => {
    const sheet = 'id,desc,more\na,A sword,\nb,,\nc,#NAME?,\nd,#1 fan,\ne,A bow,#¡REF!\n,Lost,\n';
    const { texts, reasons } = read(
      ICONS + picture('x', 'x', 'references = "b"') + picture('y', 'y', 'references = "x"'),
      sheet,
    );
    expect(texts).toEqual({ a: 'A sword. Watercolour.', d: '#1 fan. Watercolour.' });
    expect(reasons).toEqual({
      b: 's.csv, row 3: There is no text under "desc" or "more".',
      c: `s.csv, row 4: The cell under "desc" holds the spreadsheet's error #NAME?.`,
      e: `s.csv, row 6: The cell under "more" holds the spreadsheet's error #¡REF!.`,
      '': `s.csv, row 7: The cell under "id" is empty, and the asset's name needs it.`,
      x: 'assets.toml, line 6: It references "b", which is skipped.',
      y: 'assets.toml, line 10: It references "x", which is skipped.',
    });
  });

  test('is told from a divider, which is no asset, and from a line that is only dashes, which is one', () => {
    const sheet = 'id,line\na,---\n||||||| 1a2b3c4\n=======\nb,!\n';
    const { texts, reasons } = read(speech('{id}', 'Say {id}{line}'), sheet);
    expect([texts, reasons]).toEqual([{ a: 'Say a---', b: 'Say b!' }, {}]);
  });

  test('takes a default text where there is one', () => {
    expect(read(`${LINES}[defaults.speech]\ntext = "Hm."`, 'id,line\n1,').texts).toEqual({ 1: 'Hm.' });
  });
});

describe('an export of', () => {
  const RENPY = [
    "Identifier\tCharacter\tDialogue\tFilename\tLine Number\tRen'Py Script",
    'start_1a\tm\t"The tide is out,\tgame/script.rpy\t10\tm "[what]"',
    'start_2b\t\tIt is {i}late{/i},{w=0.5} friend.\tgame/script.rpy\t11\t"[what]"',
    'start_3c\tm\tand so are we."\tgame/script.rpy\t12\tm "[what]"',
    'start_4d\tm\tWelcome, [player!t].\tgame/script.rpy\t13\tm "[what]"',
    '\t\tGo home\tgame/script.rpy\t14',
  ].join('\n');

  test("Ren'Py keeps every row, though it never quotes", () => {
    const toml = speech('{1}', '{dialogue}', 'markup = "renpy"');
    const { texts, reasons } = read(toml, RENPY);
    expect(texts).toEqual({
      start_1a: '"The tide is out,',
      start_2b: 'It is late, friend.',
      start_3c: 'and so are we."',
    });
    expect(reasons.start_4d).toMatch(/row 5: The game fills in \[player!t\]. Set "player" under \[vars\]/);
    expect(read(`${toml}[vars]\nplayer = "captain"`, RENPY).texts.start_4d).toBe('Welcome, captain.');
  });

  test('any tool that never quotes keeps every row, or says why not', () => {
    const sheet = 'id\tline\tfile\n1\t"One\ta.txt\n2\t"Two"\ta.txt\n3\tThree"\ta.txt\n';
    expect(read(LINES, sheet).texts).toEqual({ 1: '"One', 2: 'Two', 3: 'Three"' });
    expect(() => read(LINES, 'id\tline\tnote\n1\t"One\n2\tTwo"\n')).toThrow(
      /row 2: A quotation mark is left open/,
    );
  });

  const YARN = [
    'language,id,text,file,node,lineNumber,lock,comment',
    'en,line:0a1b2c,"Mara: Oh, [wave]hello[/wave] [pause=500/] there!",Assets/Dock.yarn,Start,3,1f2e3d4c,',
    'en,line:0a1b2d,Tom: I have {0} coins.,Assets/Dock.yarn,Start,4,5b6a7988,',
  ].join('\r\n');
  const FROM_YARN = speech(
    'lines/{id}',
    '{text}',
    'markup = "yarn"\nvoice = "{character}"\nlanguage = "{language}"',
  );

  test('Yarn Spinner keeps its ids, and gives its speakers as {character}', () => {
    const { inputs, reasons } = read(FROM_YARN, YARN);
    expect(inputs).toEqual({
      'lines/line:0a1b2c': { text: 'Oh, hello there!', voice: 'Mara', language: 'en' },
    });
    expect(reasons['lines/line:0a1b2d']).toMatch(/The game fills in \{0\}/);
    const plain = 'id,text,file,node,lineNumber\nline:1,Mara: Hello.,Dock.yarn,Start,3';
    expect(() => read(speech('{id}', '{text}'), plain)).toThrow(/"Mara: Hello.".*markup = "yarn"/);
  });

  test('Yarn Spinner builds to safe files, once', async () => {
    await assetProject({ 'assets.toml': FROM_YARN, 's.csv': YARN });
    const { assets } = await run('build');
    expect(assets['lines/line:0a1b2c'].file).toMatch(/lines\/line_0a1b2c-[\da-f]{8}\.\w+$/);
    expect(existsSync(assets['lines/line:0a1b2c'].file)).toBe(true);
    expect((await run('build')).having('kept')).toEqual(['lines/line:0a1b2c']);
  });

  const GODOT = ',en,es\nGREET,"Hello, [b]friend[/b]!\\nSit.",Hola\nBYE,Goodbye,\n';

  test('Godot has its key column by position, and skips what is not translated', () => {
    expect(read(speech('{1}', '{en}', 'markup = "bbcode"'), GODOT).texts).toEqual({
      GREET: 'Hello, friend!\nSit.',
      BYE: 'Goodbye',
    });
    for (const column of ['{es}', '{3}']) {
      const { texts, skipped } = read(speech('{1}', column), GODOT);
      expect([texts, skipped.map(({ name }) => name)]).toEqual([{ GREET: 'Hola' }, ['BYE']]);
    }
  });

  test('Unity loses its rich text', () => {
    const sheet =
      'Key,Id,English(en),French(fr)\n"dock.hello",4021,"A <color=#f00>red</color> sail","Une voile"\n';
    expect(read(speech('{key}', '{English(en)}', 'markup = "html"'), sheet).texts).toEqual({
      'dock.hello': 'A red sail',
    });
  });

  test('Excel as "Unicode text" is read', () => {
    const sheet = Buffer.from('\ufeffid\tline\r\n1\t"Café, 上一"\r\n2\tए一\r\n', 'utf16le');
    expect(read(LINES, sheet).texts).toEqual({ 1: 'Café, 上一', 2: 'ए一' });
  });
});

describe('columns by position', () => {
  test('never lose a first row, or buy a header, on a guess', () => {
    const sheet = 'a,Hello\nb,Bye';
    expect(() => read(speech('{1}', '{2}'), sheet)).toThrow(/row 1: .*header = 1, or header = 0/);
    expect(read(speech('{1}', '{2}', 'header = 0'), sheet).texts).toEqual({ a: 'Hello', b: 'Bye' });
    expect(read(speech('{1}', '{2}', 'header = 2'), `Act one\n${sheet}`).texts).toEqual({ b: 'Bye' });
    expect(() => read(speech('{1}', '{3}', 'header = 0'), sheet)).toThrow(/no column "3"/);
  });

  test('give way to a column with that title', () => {
    expect(read(speech('{id}', '{1}'), 'id,1\na,Hello').texts).toEqual({ a: 'Hello' });
  });
});

describe('markup', () => {
  test.each([
    ['renpy', 'It is {i}late{/i},{w=0.5} friend.', 'It is late, friend.'],
    ['renpy', 'One\\ntwo \\"three\\"', 'One\ntwo "three"'],
    ['renpy', '[laughs] 5%% [[sic] {{a}{p}{rb}東{/rb}{rt}ひがし{/rt}', '[laughs] 5% [sic] {a} 東'],
    ['yarn', 'At 5\\:30 [a][sighs] we <i>go</i>[/] \\[now\\]', 'At 5:30 [sighs] we go [now]'],
    [
      'bbcode',
      '[wave amp=5]Boo[/wave] [img]res://a.png[/img] [lb]1[rb] [clears throat]',
      'Boo [1] [clears throat]',
    ],
    [
      'html',
      '<b>Salt</b> &amp; 1 < 2<br>caf&#xe9; <break time="1s"/>',
      'Salt & 1 < 2\ncafé <break time="1s"/>',
    ],
  ])('of %s stops the build until it is named, and is then removed: %s', (markup, line, plain) => {
    expect(() => read(LINES, oneLine(line))).toThrow(new RegExp(`s.csv, row 2: .*Add markup = "${markup}"`));
    expect(read(`${LINES}markup = "${markup}"`, oneLine(line)).texts[1]).toBe(plain);
    expect(read(`${LINES}[defaults.speech]\nmarkup = "none"`, oneLine(line)).texts[1]).toBe(line);
  });

  test.each(['[laughs] Fine.', 'Wait. <break time="1s"/> Go.', 'Note: 1 < 2 & 50% [sic]'])(
    'is not seen in %s',
    (line) => {
      expect(read(LINES, oneLine(line)).texts[1]).toBe(line);
    },
  );

  test('is removed from a script, and not from the words around a cell', () => {
    const toml = LINES.replace('text = "{line}"', 'script = [{ text = "[calm] {line}" }]\nmarkup = "renpy"');
    expect(read(toml, oneLine('{b}Go{/b}')).inputs[1]).toEqual({ script: [{ text: '[calm] Go' }] });
  });

  test('must be a known one', () => {
    expect(() => read(`${LINES}markup = "ink"`, oneLine('Hi'))).toThrow(/line 7: "markup"/);
  });
});

test('names that Windows refuses get files of their own, and other names keep theirs', () => {
  const stems = ['line:1', 'line?1', 'line_1', 'aux', 'a/CON.x/b'].map(fileStemOf);
  expect(stems).toMatchInlineSnapshot(`
    [
      "line_1-9d713375",
      "line_1-9cc517d4",
      "line_1",
      "aux_-321f6814",
      "a/CON_x-047619f5/b",
    ]
  `);
});
