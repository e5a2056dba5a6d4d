import { fileURLToPath } from 'node:url';
import type { Hono } from 'hono';
import { Refusal } from '../failure.js';
import type { RouteContext } from '../route-context.js';
import { pageRoutes } from './page-routes.js';
import { reportRoutes } from './report-routes.js';
import { takeRoutes } from './take-routes.js';

const BUILT_PAGE = fileURLToPath(new URL('../../web/studio/', import.meta.url));

/** Serves the page at `/` and its private routes. It shows every session, so it exists where the library does. */
export function mountStudio(app: Hono, context: RouteContext, pageFolder: string = BUILT_PAGE): void {
  const { profile } = context;

  app.on('ALL', ['/', '/_studio/*'], (c, next) => {
    if (!profile.library) {
      const problem = `The studio is not available in the ${profile.name} profile`;
      throw new Refusal(503, 'unavailable', `${problem}. It needs the self tier and a store on disk.`);
    }
    c.header('cache-control', 'no-store');
    c.header('x-content-type-options', 'nosniff');
    return next();
  });

  pageRoutes(app, pageFolder);
  reportRoutes(app, context);
  takeRoutes(app, context);
}
