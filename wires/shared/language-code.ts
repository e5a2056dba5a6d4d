/** The ISO 639 code of a language tag, for a provider that takes no region or script: `pt` for `pt-BR`. */
export function languageCode(tag: string | undefined): string | undefined {
  return tag?.replace(/[-_].*/, '').toLowerCase();
}
