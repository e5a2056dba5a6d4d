import { z } from 'zod';

const checkpoint = z.object({ sd_model_name: z.string().min(1), sd_model_hash: z.string().nullish() });
type Checkpoint = z.infer<typeof checkpoint>;

/** `info` is JSON inside a string, and empty on some imitators. */
function checkpointIn(info: string): Checkpoint | undefined {
  try {
    return checkpoint.parse(JSON.parse(info));
  } catch {
    return undefined;
  }
}

/** A checkpoint goes by its hash, or by its file's name with or without the folder, extension and hash. */
function isNameOf(asked: string, { sd_model_name: name, sd_model_hash: hash }: Checkpoint): boolean {
  if (hash && asked.startsWith(hash)) return true;
  const path = asked.replace(/ \[\w+\]$/, '').replace(/\.(safetensors|ckpt|gguf)$/, '');
  return path === name || ['/', '\\', '_'].some((separator) => path.endsWith(separator + name));
}

/** The server does not refuse a name that it does not know. It draws with the checkpoint that is loaded. */
export function checkpointWarnings(asked: string, info: string): string[] {
  const used = checkpointIn(info);
  if (!used || isNameOf(asked, used)) return [];
  const remedy = "Set the slot's model to a title from /sdapi/v1/sd-models.";
  return [`The server drew with the checkpoint "${used.sd_model_name}", not "${asked}". ${remedy}`];
}
