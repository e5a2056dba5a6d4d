import type { MediaKind, Metadata } from '../../../../sdk/index.js';

/** A file that a request sends: another asset by its name, or a file of the project. */
export type FileSource = { asset: string } | { path: string; sha256: string };

/** One checked asset of a manifest. In `input` and `request`, each file is a {@link FileSource}. */
export interface Asset {
  name: string;
  kind: MediaKind;
  /** The kind's own fields as they were written, so that a slot's defaults still apply. */
  input: Metadata;
  /** The request as a pack keeps it. */
  request: Metadata;
  presetId?: string;
  providerOptions?: Metadata;
  metadata?: Metadata;
  /** Set where the manifest fixes the take. */
  take?: number;
  /** Its `voice` comes from a sheet, which names speakers more often than a provider's voices. */
  hasSpeaker?: boolean;
  /** The names of the assets that it references. */
  needs: string[];
  /** Where it is written, or one of its fields, as in `lines.csv, row 14`. */
  place(field?: string): string;
}

/** An asset that a person made, as in `file = "./art/logo.png"`. A request that references it gets its file. */
export interface FileAsset {
  name: string;
  kind: MediaKind;
  /** `sha256` is of the bytes as they are committed. */
  file: { path: string; sha256: string; mime: string };
  metadata?: Metadata;
  place(field?: string): string;
}

/** An asset that cannot be made yet, such as a row with no text. It is still listed, so its files are not strays. */
export interface SkippedAsset {
  name: string;
  place: string;
  /** A whole sentence. */
  reason: string;
}

/** A table of the manifest, not yet checked. */
export interface Table {
  fields: Metadata;
  /** The line of the table, or of one of its fields. */
  place(field?: string): string;
}

/** An asset as it is written, with its variables and its row's cells filled in. */
export interface Draft extends Table {
  name: string;
  row?: { place(): string; isFromCells(field: string): boolean };
}

/** A checked `assets.toml`. */
export interface Manifest {
  path: string;
  /** Where it builds to. */
  folder: string;
  /** The generated assets, by name. Each comes after those that it references. */
  assets: ReadonlyMap<string, Asset>;
  /** The assets that people made, by name. */
  files: ReadonlyMap<string, FileAsset>;
  skipped: readonly SkippedAsset[];
  /** Where to write the module of names, with the manifest's folder joined to it. */
  types?: string;
  /** The `[[outputs]]` tables as they are written. */
  outputs: readonly Table[];
}
