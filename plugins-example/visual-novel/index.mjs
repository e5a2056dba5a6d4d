import { definePlugin, z } from 'mediawire/sdk';

// Run it in this folder with: npx mediawire run visual-novel/play --scene harbour --out out
export default definePlugin({
  id: 'visual-novel',
  // Built from assets.toml. Players need no key, no slot and no network.
  pack: new URL('assets', import.meta.url),

  setup(host) {
    host.registerAction('play', {
      description: 'Plays a scene: its background, the theme, and each line with its portrait and voice.',
      input: z.object({ scene: z.enum(['harbour', 'lighthouse']) }),

      async run(ctx, { scene }) {
        const names = (await ctx.assets.list()).filter((name) => name.startsWith(`lines/${scene}/`));
        const lines = [];
        for (const name of names) {
          const voice = await ctx.assets.get(name);
          const { speaker, text, portrait } = voice.meta;
          lines.push({ speaker, text, portrait: await ctx.assets.get(portrait), voice });
        }
        const background = await ctx.assets.get(`backgrounds/${scene}`);
        return { background, theme: await ctx.assets.get('theme'), lines };
      },
    });
  },
});
