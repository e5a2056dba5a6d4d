import { type Browser, chromium } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { findProgram } from '../support/needs.js';

/** Leads to loopback, but is no secure context: plain HTTP as on a LAN. */
export const LAN_HOST = 'lan.test';

const WAIT_MS = 20_000;

export function launchChromium() {
  return chromium.launch({
    executablePath: findProgram('chromium'),
    args: [
      ...['--disable-gpu', '--disable-quic', '--no-first-run', '--no-proxy-server'],
      ...['--disable-background-networking', '--disable-component-update', '--disable-sync'],
      `--host-resolver-rules=MAP ${LAN_HOST} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1`,
    ],
  });
}

/** One Chromium for the suite. Gives a function that opens an empty profile for the current test. */
export function sharedChromium() {
  let browser: Browser;
  beforeAll(async () => {
    browser = await launchChromium();
  });
  afterAll(() => browser?.close());

  /** The test fails on an uncaught error, a policy violation or a request for anything but loopback. */
  return async function openProfile(options = {}) {
    const context = await browser.newContext(options);
    context.setDefaultTimeout(WAIT_MS);
    const faults: string[] = [];
    context.on('weberror', (event) => faults.push(event.error().message));
    await context.exposeFunction('reportFault', (fault: string) => faults.push(fault));
    await context.addInitScript(() => {
      addEventListener('securitypolicyviolation', (event) => reportFault(event.violatedDirective));
      window.liveUrls = new Set();
      const { createObjectURL, revokeObjectURL } = URL;
      URL.createObjectURL = (blob) => {
        const url = createObjectURL(blob);
        liveUrls.add(url);
        return url;
      };
      URL.revokeObjectURL = (url) => {
        liveUrls.delete(url);
        revokeObjectURL(url);
      };
    });
    await context.route(
      ({ protocol, hostname }) => protocol !== 'blob:' && hostname !== '127.0.0.1' && hostname !== LAN_HOST,
      (route) => {
        faults.push(route.request().url());
        return route.abort();
      },
    );
    onTestFinished(async () => {
      await context.close();
      expect(faults).toEqual([]);
    });
    return context;
  };
}

export const eventually = <T>(read: () => T) => expect.poll(read, { timeout: WAIT_MS });
