import { groupBy } from '../pack/group-by.js';
import type { OutputAsset, OutputFile } from '../pack/output-index.js';
import type { PackEntry } from '../pack/pack-format.js';
import { requestHashOf } from '../pack/request-key.js';
import { frameName, movedCues } from './make-files.js';
import type { CheckedOutput } from './report.js';

/** What one original became. */
interface Shipped {
  entry: PackEntry;
  /** Among the entry's files. */
  index: number;
  files: OutputFile[];
  isFrame: boolean;
}

function shippedIn(output: CheckedOutput): Shipped[] {
  const { files } = output;
  if (!files) return [];
  const stemOf = ({ path }: OutputFile): string => path.replace(/\.\w+$/, '');
  const pages = new Map(
    files.flatMap((json) => {
      const page = [json, ...files.filter((image) => image !== json && stemOf(image) === stemOf(json))];
      return (json.frames ?? []).map((name) => [name, page] as const);
    }),
  );
  const own = files.toSorted((a, b) => Number(b.path === output.path) - Number(a.path === output.path));
  return output.parts.map(({ original }) => ({
    entry: original.entry as PackEntry,
    index: original.index,
    files: pages.get(frameName(original)) ?? own,
    isFrame: output.atlas !== undefined,
  }));
}

function describeAsset(entry: PackEntry, shipped: readonly Shipped[]): OutputAsset {
  const { name, kind, metadata, cues, promptHash, take } = entry;
  const firsts = entry.files.map(
    (_, index) => shipped.find((one) => one.index === index && !one.isFrame)?.files[0],
  );
  const files = firsts.flatMap((file, index) =>
    file ? { path: file.path, original: entry.files[index]?.sha256 ?? '' } : [],
  );
  return {
    ...{ name, kind, metadata },
    files: [...new Set(shipped.flatMap((one) => one.files.map(({ path }) => path)))],
    cues: cues && movedCues(cues, firsts[0] ?? {}),
    answer: { files, requestHash: requestHashOf(entry), promptHash, take },
  };
}

/** The assets of a folder's index, by name, from those outputs whose files are there. */
export function describeAssets(outputs: readonly CheckedOutput[]): Map<string, OutputAsset> {
  const byEntry = groupBy(outputs.flatMap(shippedIn), ({ entry }) => entry.name);
  return new Map([...byEntry].map(([name, shipped]) => [name, describeAsset(shipped[0].entry, shipped)]));
}
