import { describe, expect, it } from 'vitest';
import { backends, sqlite } from '../support/backends.js';
import { idsOf, rig, thirdParty } from '../support/rig.js';

const prompt = 'a private wish';

const cases = [
  ...backends.flatMap((backend) => [
    { store: backend.name, backend, how: 'imports', id: 't' },
    { store: backend.name, backend, how: 'puts', id: 't' },
    { store: backend.name, backend, how: 'imports', id: 's' },
  ]),
  { store: 'a third-party store', backend: sqlite, wrap: thirdParty, how: 'puts', id: 't' },
  { store: 'a third-party store', backend: sqlite, wrap: thirdParty, how: 'puts', id: 's' },
  { store: 'a third-party store', backend: sqlite, wrap: thirdParty, how: 'imports', id: 's' },
];

describe("a deleted session's picture", () => {
  it.each(cases)(
    'is no hit for a new session $id that $how its bytes, on $store',
    async ({ backend, wrap, how, id }) => {
      const { ctx, session, runtime, provider } = await rig({ backend, wrap });
      const theirs = await ctx.images.generate({ prompt });
      const bytes = await ctx.media.get(theirs.refs[0]);
      await session.delete();

      const next = await runtime.openSession(id);
      const { images, media } = next.context('p');
      await (how === 'imports'
        ? next.importMedia([{ name: 'found.png', bytes }])
        : media.put(bytes, 'image/png'));

      expect(await images.estimate({ prompt })).toMatchObject({ cached: false });
      expect(idsOf(await images.generate({ prompt }))).not.toEqual(idsOf(theirs));
      expect(provider.charges).toBe(2);
    },
  );

  it('leaves the next session with its id its own hits, on a third-party store that two processes share', async () => {
    const { session, runtime, provider, restart } = await rig({ backend: sqlite, wrap: thirdParty });
    await session.delete();
    const next = await runtime.openSession('s');
    const made = await (await restart()).ctx.images.generate({ prompt });

    expect(idsOf(await next.context('p').images.generate({ prompt }))).toEqual(idsOf(made));
    expect(provider.charges).toBe(1);
  });
});
