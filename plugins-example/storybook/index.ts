import { definePlugin, z } from 'mediawire/sdk';

/** `llm.toml` chooses the providers, and the runtime caches the results. */
export default definePlugin({
  id: 'storybook',
  setup(host) {
    host.registerAction('scene', {
      description: "Turns a scene's text into an illustration, narration and a theme.",
      input: z.object({ text: z.string().trim().min(1).describe('What happens in the scene') }),

      async run(ctx, { text }) {
        // If one fails, run the action again: the two that finished are not paid for twice.
        const [illustration, narration, theme] = await Promise.all([
          ctx.images.generate({
            prompt: `A storybook illustration: ${text}`,
            metadata: { kind: 'illustration' },
          }),
          ctx.speech.generate({ text, metadata: { kind: 'narration' } }),
          ctx.music.generate({
            prompt: `A short storybook theme: ${text}`,
            instrumental: true,
            metadata: { kind: 'theme' },
          }),
        ]);

        // Refs in a record mark their files as in use. The same text gives the same key, and so one record.
        await ctx.data.set(`scene-${narration.promptHash}`, {
          text,
          illustration: illustration.refs,
          narration: narration.refs,
          theme: theme.refs,
        });
        return { illustration, narration, theme };
      },
    });
  },
});
