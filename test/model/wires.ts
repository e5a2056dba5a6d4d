import { providerApi, readJson, type WireConfig, type WireContext, type Wires, z } from 'mediawire/sdk';
import { type OrderForm, STYLES, type Style } from './provider.js';

const replySchema = z.object({
  id: z.number().optional(),
  links: z.array(z.string()).default([]),
  files: z.array(z.base64()).default([]),
});
type Reply = z.infer<typeof replySchema>;

/** The methods of a wire in one style. `resultOf` puts a finished reply into the shape of the wire's kind. */
function methodsOf<Result>(style: Style, resultOf: (reply: Reply) => Result) {
  async function poll(config: WireConfig, id: unknown, context: WireContext) {
    return resultOf(await readJson(await providerApi(config, context).get(`/poll/${id}`), replySchema));
  }
  async function submit(config: WireConfig, form: Omit<OrderForm, 'style'>, context: WireContext) {
    const response = await providerApi(config, context).post('/submit', { ...form, style });
    const reply = await readJson(response, replySchema);
    if (style === 'task') return { task: reply.id, retryAfterMs: 0 };
    return style === 'self-polling' ? poll(config, reply.id, context) : resultOf(reply);
  }
  return { submit, poll };
}

const styles = Object.keys(STYLES) as Style[];

/** A wire in each style for each kind, with the style as its id. Only pictures come as bytes. */
export const wires: Wires = {
  image: styles.map((id) => {
    const { submit, poll } = methodsOf(id, ({ links, files }) => ({
      images: [
        ...links.map((url) => ({ kind: 'url', url }) as const),
        ...files.map(
          (file) => ({ kind: 'bytes', bytes: Buffer.from(file, 'base64'), mime: 'image/png' }) as const,
        ),
      ],
    }));
    return {
      id,
      poll,
      generate: (config, { prompt, n = 1 }, context) =>
        submit(config, { kind: 'image', text: prompt, n }, context),
    };
  }),
  video: styles.map((id) => {
    const { submit, poll } = methodsOf(id, ({ links: [url] }) => ({ video: { url } }));
    return {
      id,
      poll,
      render: (config, { prompt }, context) => submit(config, { kind: 'video', text: prompt, n: 1 }, context),
    };
  }),
  speech: styles.map((id) => {
    const { submit, poll } = methodsOf(id, ({ links: [url] }) => ({ audio: { url } }));
    return {
      id,
      poll,
      synthesize: (config, { text }, context) => submit(config, { kind: 'speech', text, n: 1 }, context),
    };
  }),
};
