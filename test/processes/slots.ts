/** An `llm.toml` whose slots all lead to one mock provider. `extra` goes into each of them. */
export function slotsFor(url: string, extra = '') {
  const slot = (name: string, provider: string, model: string, rest: string) =>
    `[covel.${name}]\nprovider = "${provider}"\nmodel = "${model}"\nbaseUrl = "${url}"\napiKey = "mock-key"\n${rest}\n${extra}\n`;
  const tasks = 'tag = "image"\nproviderRequestMetadata = { imageWire = "dashscope-wan" }';
  return [
    slot('inline', 'openai', 'gpt-image-1', 'tag = "image"\nmaxBatch = 3'),
    slot('task', 'dashscope', 'wan2.7-image', tasks),
    slot('shared', 'dashscope', 'wan2.7-image', `${tasks}\nreuse = "shared"`),
    slot('speech', 'openai', 'tts-1', 'maxTextLength = 40\ndefaults = { voice = "alloy" }'),
  ].join('\n');
}

/** Each is as long as one part of the slot `speech` can be, and two are longer. */
export function sentences(name: string, count: number) {
  return Array.from({ length: count }, (_, index) => `This is sentence ${index + 1} of ${name}.`);
}
