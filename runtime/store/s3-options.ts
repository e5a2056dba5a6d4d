import { z } from 'zod';

/** A bucket in any S3-compatible store. It must exist, and each database needs its own prefix in it. */
export interface S3Options {
  /** Without the bucket, such as `https://s3.eu-west-1.amazonaws.com`. */
  endpoint: string;
  bucket: string;
  accessKeyId: string;
  secretAccessKey: string;
  /** Default `us-east-1`. */
  region?: string;
  /** A folder in the bucket, such as `prod/media`. Default: none. */
  prefix?: string;
}

/** Checked, and with a prefix that is empty or ends in a slash. */
export type S3Settings = Required<S3Options>;

const name = z
  .string()
  .trim()
  .regex(/^\w[\w.-]*$/, 'must be letters, digits, ".", "_" and "-"');

const credential = z
  .string()
  .trim()
  .regex(/^[!-~]+$/, 'must be printable ASCII, and not empty');

export const s3OptionsSchema: z.ZodType<S3Settings> = z.strictObject({
  endpoint: z
    .url({ protocol: /^https?$/, error: 'must be an http or https URL' })
    .refine((url) => !/[@?#]/.test(url), 'must hold no password, query or fragment'),
  bucket: name,
  accessKeyId: credential,
  secretAccessKey: credential,
  region: name.default('us-east-1'),
  prefix: z
    .string()
    .default('')
    .transform((prefix) => prefix.trim().split('/').filter(Boolean))
    .pipe(z.array(name))
    .transform((folders) => folders.map((folder) => `${folder}/`).join('')),
});
