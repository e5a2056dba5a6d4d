import { Queue, Worker, type WorkerOptions } from 'bullmq';
import { createRuntime, type Runtime, type RuntimeOptions } from 'mediawire';

/** A runtime whose jobs travel through BullMQ. Every process of the fleet starts this way. */
export async function startWithQueue(options: RuntimeOptions, bull: WorkerOptions): Promise<Runtime> {
  const queue = new Queue('mediawire', {
    connection: bull.connection,
    defaultJobOptions: { attempts: 10, backoff: 1000, removeOnComplete: true, removeOnFail: true },
  });
  // With the same jobId, BullMQ ignores an id that is already waiting.
  const runtime = await createRuntime({
    ...options,
    dispatch: (id) => queue.add('job', { id }, { jobId: id }),
  });
  new Worker('mediawire', ({ data }) => runtime.runJob(data.id), { concurrency: 50, ...bull });
  runtime.work();
  return runtime;
}
