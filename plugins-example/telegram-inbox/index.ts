import { definePlugin, MediaError, type Plugin, type UserContent, z } from 'mediawire/sdk';
import { type Bot, download } from './bot-api.js';
import { attachmentOf, messageSchema } from './message.js';

export interface InboxOptions {
  /** Default: `TELEGRAM_BOT_TOKEN`. */
  token?: string;
  /** Default: `https://api.telegram.org`. */
  apiRoot?: string;
}

export interface Received {
  /** Holds inline bytes: pass it to `ingestMedia`, and persist only what that returns. */
  content: UserContent[];
  /** Present if the file could not be downloaded. Send it back to the person. */
  failure?: string;
}

async function receive(
  bot: Bot,
  message: z.infer<typeof messageSchema>,
  signal: AbortSignal,
): Promise<Received> {
  const text = message.text ?? message.caption;
  const prose: UserContent[] = text ? [{ type: 'text', text }] : [];
  const attachment = attachmentOf(message);
  if (!attachment) return { content: prose };

  const { fileId, ...described } = attachment;
  const result = await download(bot, fileId, signal);
  if ('bytes' in result)
    return { content: [...prose, { ...described, data: result.bytes.toString('base64') }] };

  // The model hears of it too, or it would answer about a file that it never saw.
  const failure = `"${attachment.name}" could not be downloaded: ${result.problem}.`;
  return { content: [...prose, { type: 'text', text: `[${failure}]`, origin: 'robo' }], failure };
}

/** Turns a Telegram update into a submission, with the bytes of its photo, file or voice note. */
export function telegramInbox(options: InboxOptions = {}): Plugin {
  return definePlugin({
    id: 'telegram-inbox',
    setup(host) {
      host.registerAction('receive', {
        description: 'Turn a Telegram update into content, with its file inline',
        input: z.object({ message: messageSchema.optional() }),
        run(ctx, { message = {} }) {
          const token = (options.token ?? process.env.TELEGRAM_BOT_TOKEN)?.trim();
          if (!token) throw new MediaError('CONFIG_ERROR', "Set TELEGRAM_BOT_TOKEN to the bot's token.");
          const apiRoot = (options.apiRoot ?? 'https://api.telegram.org').replace(/\/$/, '');
          return receive({ token, apiRoot, http: host.http }, message, ctx.signal);
        },
      });
    },
  });
}

export default telegramInbox();
