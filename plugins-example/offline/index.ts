import { definePlugin } from 'mediawire/sdk';
import { art } from './art.js';
import { blips } from './blips.js';
import { synth } from './synth.js';

/** Placeholder pictures, speech and music that need no key and no network. Slots use `provider = "offline"`. */
export default definePlugin({
  id: 'offline',
  setup(host) {
    host.registerWires({ image: [art], speech: [blips], music: [synth] });
  },
});
