import { definePlugin } from 'mediawire/sdk';
import { listen } from './listen.js';
import { speak } from './speak.js';

/** Real speech and transcription through programs on this machine. Slots use `provider = "local"`. */
export default definePlugin({
  id: 'local-voice',
  setup(host) {
    host.registerWires({ speech: [speak], transcription: [listen] });
  },
});
