import { serveWebSocket } from '../web-socket-server.js';
import { base64, samplePcm } from './mock-app.js';

/** OpenAI's Realtime API on loopback, for the current test. It speaks a placeholder, and reports the text. */
export function serveRealtime() {
  return serveWebSocket((message, peer) => {
    const { response } = JSON.parse(message);
    if (!response) return peer.send(JSON.stringify({ type: 'session.updated' }));
    const transcript = response.input[0].content[0].text;
    const events = [
      { type: 'response.output_audio.delta', delta: base64(samplePcm(transcript)) },
      { type: 'response.output_audio_transcript.done', transcript },
      { type: 'response.done', response: { status: 'completed' } },
    ];
    for (const event of events) peer.send(JSON.stringify(event));
  });
}
