import { join } from 'node:path';
import { createHttpApp } from 'mediawire/http';
import ts from 'typescript';
import { expect, it } from 'vitest';
import manifest from '../../package.json' with { type: 'json' };
import tsconfig from '../../tsconfig.json' with { type: 'json' };
import { builtInWires } from '../../wires/built-in.js';
import { mediawire } from '../cli/project.js';
import { rig } from '../support/rig.js';
import { compilerOptions, read, root, sourceFiles } from './source-files.js';

// A line that is added to these files is a promise for good. One that is changed or removed may break programs.
const promised = (name: string, lines: string[]) =>
  expect(`${lines.join('\n').replaceAll('<ArrayBufferLike>', '')}\n`).toMatchFileSnapshot(
    `surface/${name}.txt`,
  );

const { NoTruncation, InTypeAlias, UseAliasDefinedOutsideCurrentScope } = ts.TypeFormatFlags;
const FORMAT = NoTruncation | UseAliasDefinedOutsideCurrentScope;

const isOurs = (symbol: ts.Symbol) =>
  symbol.declarations?.some((node) => !node.getSourceFile().fileName.includes('/node_modules/'));

function describeExport(checker: ts.TypeChecker, exported: ts.Symbol) {
  const { name } = exported;
  const symbol = exported.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(exported) : exported;
  const typeOf = (one: ts.Symbol) => checker.typeToString(checker.getTypeOfSymbol(one), undefined, FORMAT);
  if (!isOurs(symbol)) return [`${name}, of another package`];
  if (!(symbol.flags & ts.SymbolFlags.Type)) return [`${name}: ${typeOf(symbol)}`];

  const type = checker.getDeclaredTypeOfSymbol(symbol);
  const title = checker.typeToString(type, undefined, FORMAT);
  if (symbol.flags & ts.SymbolFlags.TypeAlias) {
    return [`type ${name} = ${checker.typeToString(type, undefined, FORMAT | InTypeAlias)}`];
  }
  const constructors =
    symbol.flags & ts.SymbolFlags.Class ? checker.getTypeOfSymbol(symbol).getConstructSignatures() : [];
  const members = [
    ...constructors.map((signature) => `new ${checker.signatureToString(signature, undefined, FORMAT)}`),
    ...type
      .getProperties()
      .filter((member) => isOurs(member) && !member.name.startsWith('__@'))
      .map(
        (member) => `${member.name}${member.flags & ts.SymbolFlags.Optional ? '?' : ''}: ${typeOf(member)}`,
      ),
  ];
  return [title, ...members.sort().map((member) => `  ${member}`)];
}

it('exports what was promised', { timeout: 300_000 }, async () => {
  const entries = Object.entries(tsconfig.compilerOptions.paths);
  const program = ts.createProgram(
    entries.map(([, [source]]) => join(root, source)),
    compilerOptions(),
  );
  const checker = program.getTypeChecker();
  const lines = entries.flatMap(([name, [source]]) => {
    const module = checker.getSymbolAtLocation(program.getSourceFile(join(root, source)));
    const exports = checker.getExportsOfModule(module).sort((a, b) => (a.name < b.name ? -1 : 1));
    return [`# ${name}`, ...exports.flatMap((symbol) => describeExport(checker, symbol)), ''];
  });
  await promised('exports', [...lines, '# package.json', ...Object.keys(manifest.exports)]);
});

it('has the commands and flags that were promised', async () => {
  const flagsIn = (help: string) =>
    [...help.split('Global Options')[0].matchAll(/^ {2}(-.*?)(?: {2}|$)/gm)].map(([, flag]) => `  ${flag}`);
  const { out } = await mediawire(['--help']);
  const lines = ['mediawire', ...flagsIn(out)];
  for (const [, command] of out.matchAll(/^ {2}(?!help)(\w+)/gm)) {
    const help = (await mediawire([command, '--help'])).out;
    lines.push(help.split('\n')[0].replace('Usage: ', ''), ...flagsIn(help));
  }
  await promised('commands', lines);
});

it('has the routes, wire ids and variables that were promised', async () => {
  const { routes } = createHttpApp({ runtime: (await rig()).runtime });
  const sorted = (names: string[]) => [...new Set(names)].sort();
  await promised('names', [
    ...sorted(routes.filter(({ method }) => method !== 'ALL').map(({ method, path }) => `${method} ${path}`)),
    ...sorted(
      Object.entries(builtInWires).flatMap(([kind, wires]) => wires.map(({ id }) => `${kind} wire ${id}`)),
    ),
    ...sorted(
      sourceFiles.flatMap((file) => read(file).match(/\b(MEDIAWIRE|COVEL|DEPLOYMENT)_\w*[A-Z]\b/g) ?? []),
    ),
  ]);
});
