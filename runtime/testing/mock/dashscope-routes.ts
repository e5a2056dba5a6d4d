import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import type { Account, Routes } from './account.js';
import { invalidRequest, type MockFault } from './faults.js';
import { jsonReply, type MockRequest, type Reply } from './http.js';

const OLD_ROUTE = '/api/v1/services/aigc/text2image/image-synthesis';
const NEW_ROUTE = '/api/v1/services/aigc/image-generation/generation';
const VIDEO_ROUTE = '/api/v1/services/aigc/video-generation/video-synthesis';
const TASKS = '/api/v1/tasks/';

const prompt = z.string().min(1);
const common = z.object({
  model: z.string(),
  parameters: z
    .object({
      // The provider's own default, and the reason that a wire must always send `n`.
      n: z.number().int().min(1).max(4).default(4),
      size: z
        .string()
        .regex(/^(\d+\*\d+|[124]K)$/)
        .optional(),
    })
    .prefault({}),
});
const oldRequest = common.extend({ input: z.object({ prompt }).transform((input) => input.prompt) });
const newRequest = common.extend({
  input: z
    .object({ messages: z.tuple([z.object({ content: z.tuple([z.object({ text: prompt })]) })]) })
    .transform((input) => input.messages[0].content[0].text),
});
const videoRequest = z.object({ model: z.string(), input: z.object({ prompt }) });

interface Task {
  route: string;
  asked: number;
  links: string[];
  polls: number;
  failed: boolean;
  /** What it was charged under, if it was. */
  text?: string;
}

function reply(output: object, rest: object = {}): Reply {
  return jsonReply({ request_id: randomUUID(), output, ...rest });
}

function results({ route }: Task, links: string[], spoiled = 0): object {
  if (route === VIDEO_ROUTE) return { video_url: links[0] };
  if (route === NEW_ROUTE) {
    const content = links.map((image) => ({ type: 'image', image }));
    return { choices: [{ finish_reason: 'stop', message: { role: 'assistant', content } }] };
  }
  const failure = { code: 'InternalError.Timeout', message: 'This picture took too long.' };
  return { results: [...links.map((url) => ({ url })), ...Array(spoiled).fill(failure)] };
}

export function dashscopeRoutes(account: Account): Routes {
  const tasks = new Map<string, Task>();

  /** DashScope does not charge for a task that fails. */
  function fail(task: Task): void {
    if (!task.failed && task.text !== undefined) account.addCharges(task.text, -1);
    task.failed = true;
  }

  function startTask(request: MockRequest, text: string, count: number, fault: MockFault | undefined): Reply {
    if (request.headers['x-dashscope-async'] !== 'enable') {
      return invalidRequest('dashscope', 'This API does not support synchronous calls.', 403);
    }
    const id = randomUUID();
    const route = request.path;
    const extension = route === VIDEO_ROUTE ? 'mp4' : 'png';
    const links = account.charge(request, text, count, fault).map((seed) => account.linkTo(seed, extension));
    const asked = fault === 'empty' ? 0 : count;
    const task = { route, asked, links, polls: 0, failed: false, ...(fault !== 'empty' && { text }) };
    tasks.set(id, task);
    if (fault === 'failed-task') fail(task);
    return reply({ task_id: id, task_status: 'PENDING' });
  }

  function submit(request: MockRequest, fault: MockFault | undefined): Reply {
    if (request.path === VIDEO_ROUTE)
      return startTask(request, videoRequest.parse(request.body).input.prompt, 1, fault);
    const isOld = request.path === OLD_ROUTE;
    const { model, input, parameters } = (isOld ? oldRequest : newRequest).parse(request.body);
    if (model.startsWith('wan') && isOld === /^wan2\.[6-9]/.test(model)) {
      return invalidRequest('dashscope', 'url error, please check url!');
    }
    return startTask(request, input, parameters.n, fault);
  }

  function poll(id: string, fault: MockFault | undefined): Reply {
    const task = tasks.get(id);
    if (!task) return reply({ task_id: id, task_status: 'UNKNOWN' });
    const running = {
      task_id: id,
      task_status: 'RUNNING',
      task_metrics: { TOTAL: task.asked, SUCCEEDED: 0, FAILED: 0 },
    };
    if (fault === 'empty-link') return reply({ ...running, ...results(task, ['']) });
    if (fault === 'preview-link') return reply({ ...running, ...results(task, [account.linkTo('preview')]) });
    task.polls += 1;
    if (fault === 'failed-task') fail(task);
    const crash = { code: 'InternalError', message: 'The job crashed.' };
    if (task.failed) return reply({ task_id: id, task_status: 'FAILED', ...crash });
    if (task.polls < (account.options.pollsUntilDone ?? 1)) return reply(running);
    const made = task.links.length;
    const task_metrics = { TOTAL: task.asked, SUCCEEDED: made, FAILED: task.asked - made };
    const files = results(task, task.links, task.asked - made);
    const output = { task_id: id, task_status: 'SUCCEEDED', task_metrics, ...files };
    return reply(output, { usage: { image_count: made } });
  }

  return (request, fault) => {
    const { step, path } = request;
    if (step === 'submit' && [OLD_ROUTE, NEW_ROUTE, VIDEO_ROUTE].includes(path))
      return submit(request, fault);
    if (step === 'poll' && path.startsWith(TASKS)) return poll(path.slice(TASKS.length), fault);
    return invalidRequest('dashscope', 'url error, please check url!', 404);
  };
}
