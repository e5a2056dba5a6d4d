import { definePlugin, type Plugin } from 'mediawire/sdk';
import { elevenlabsMusic, falMusic, lyriaMusic, replicateMusic } from 'mediawire/wires';
import { minimaxMusic } from './minimax.js';

/** Music wires for five providers. Four share their code with built-in wires; MiniMax is the one to copy. */
const musicProviders: Plugin = definePlugin({
  id: 'music-providers',
  setup(host) {
    host.registerWires({
      music: [elevenlabsMusic, minimaxMusic, lyriaMusic, replicateMusic, falMusic],
    });
  },
});

export default musicProviders;
