/** One test of a suite, tied to no test runner: `for (const { name, run } of checks) test(name, run)`. */
export interface Check {
  /** The behaviour that it checks. */
  name: string;
  /** Why it does not apply, if it does not. `run` then does nothing. */
  skip?: string;
  /** Rejects where the behaviour is wrong. */
  run(): Promise<void>;
}
