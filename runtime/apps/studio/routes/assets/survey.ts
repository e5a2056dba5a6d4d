import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { isMediaError } from '../../../../../sdk/errors.js';
import { stampOf } from '../../../../core/config/project.js';
import type { Config } from '../../../../core/config/slot.js';
import { openPackFolder, type PackFolder } from '../../../../features/assets/build/pack-folder.js';
import type { AssetReport } from '../../../../features/assets/build/report.js';
import { checkBuild, withFileAssets } from '../../../../features/assets/build/survey.js';
import type { Asset, Manifest } from '../../../../features/assets/manifest/asset.js';
import { ManifestProblemsError } from '../../../../features/assets/manifest/problems.js';
import { readManifest } from '../../../../features/assets/manifest/read-manifest.js';
import { PACK_FILE, type PackEntry } from '../../../../features/assets/pack/pack-format.js';
import { versionOf } from '../status.js';

// The command line's defaults, so that both work on one pack and share what was paid for.
export const MANIFEST_PATH = 'assets.toml';
export const PACK_FOLDER = 'assets';
export const SESSION_ID = 'cli';

/** How the manifest and the pack compared at one moment. It looks at every file, so it is kept between pages. */
export interface Survey {
  manifest?: Manifest;
  isMissing: boolean;
  problems: string[];
  /** In build order. */
  assets: { asset: Asset; report: AssetReport }[];
  unlisted: number;
}

export interface Surveyor {
  /** Changes with the manifest, its sheets, the slots and what a command writes to the pack. */
  stamp(): string;
  /** The pack as it is now. It is read only when it may have changed. */
  pack(): PackFolder;
  /** Gives a survey that begins no sooner than the call. One runs at a time, and those who wait share the next. */
  survey(): Promise<Survey>;
}

const NOTHING: Survey = { isMissing: false, problems: [], assets: [], unlisted: 0 };

export function entryIn(pack: PackFolder, name: string): PackEntry | undefined {
  const record = pack.recordOf(name);
  return record && pack.entryOf(record);
}

/** Every write by a command passes through the pack's own folder. What Git changes further down takes a rescan. */
const packStamp = (): string => `${stampOf(PACK_FOLDER)} ${stampOf(join(PACK_FOLDER, PACK_FILE))}`;

export function createSurveyor(configOf: () => Config): Surveyor {
  let opened: { stamp: string; pack: PackFolder } | undefined;
  /** Each sheet that the manifest has named, with its stamp when it was first read. */
  const sheets = new Map<string, string>();
  let running: Promise<unknown> = Promise.resolve();
  let next: Promise<Survey> | undefined;

  function pack(): PackFolder {
    const stamp = packStamp();
    if (opened?.stamp !== stamp) opened = { stamp, pack: openPackFolder(PACK_FOLDER) };
    return opened.pack;
  }

  async function takeSurvey(): Promise<Survey> {
    next = undefined;
    opened = undefined;
    if (!existsSync(MANIFEST_PATH)) return { ...NOTHING, isMissing: true };
    try {
      const manifest = readManifest(
        MANIFEST_PATH,
        (path) => sheets.has(path) || sheets.set(path, stampOf(path)),
      );
      const { assets, unlisted } = await checkBuild(manifest, {}, configOf(), pack());
      const listed = withFileAssets(manifest).assets;
      const reports = assets.map((report) => ({ asset: listed.get(report.name) as Asset, report }));
      return { ...NOTHING, manifest, assets: reports, unlisted: unlisted.length };
    } catch (error) {
      if (!isMediaError(error)) throw error;
      return {
        ...NOTHING,
        problems: error instanceof ManifestProblemsError ? error.problems : [error.message],
      };
    }
  }

  return {
    pack,
    stamp() {
      // Only the sheets that have changed, or learning of one would itself call for another survey.
      const edited = [...sheets].flatMap(([path, first]) =>
        stampOf(path) === first ? [] : `${path} ${stampOf(path)}`,
      );
      return [stampOf(MANIFEST_PATH), ...edited, packStamp(), versionOf(configOf())].join();
    },
    survey() {
      next ??= running.then(takeSurvey, takeSurvey);
      running = next;
      return next;
    },
  };
}
