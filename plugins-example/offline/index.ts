import { definePlugin } from 'mediawire/sdk';
import { art } from './art.js';
import { blips } from './blips.js';
import { effects } from './effects.js';
import { film } from './film.js';
import { synth } from './synth.js';

/** Placeholder media that needs no key and no network. Slots use `provider = "offline"`. */
export default definePlugin({
  id: 'offline',
  setup(host) {
    host.registerWires({ image: [art], speech: [blips], music: [synth], sound: [effects], video: [film] });
  },
});
