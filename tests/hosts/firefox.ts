// Playwright needs its own build of Firefox, so Puppeteer drives this one.
import { findProgram } from '../web/programs.ts';
import { startDeadEndProxy } from './dead_end_proxy.ts';
import { requireTool } from './tools.ts';

interface Puppeteer {
  launch(options: object): Promise<{
    newPage(): Promise<{
      goto(url: string): Promise<unknown>;
      evaluate(expression: string): Promise<unknown>;
    }>;
    close(): Promise<void>;
  }>;
}

export interface FirefoxPage {
  /** The value must be one that JSON can hold. */
  evaluate(expression: string): Promise<unknown>;
  close(): Promise<void>;
}

/** The browser that TWINFER_FIREFOX names, or else one on PATH. */
export function findFirefox(): string | undefined {
  return process.env.TWINFER_FIREFOX ?? findProgram('firefox-esr', 'firefox');
}

/** Opens the page in a headless Firefox that can reach nothing but loopback. */
export async function openInFirefox(url: string): Promise<FirefoxPage> {
  const puppeteer = requireTool('puppeteer-core') as Puppeteer;
  const proxy = await startDeadEndProxy();
  const { hostname, port } = new URL(proxy.server);
  const browser = await puppeteer.launch({
    browser: 'firefox',
    executablePath: findFirefox(),
    extraPrefsFirefox: {
      'network.proxy.type': 1,
      'network.proxy.http': hostname,
      'network.proxy.http_port': Number(port),
      'network.proxy.ssl': hostname,
      'network.proxy.ssl_port': Number(port),
      'network.proxy.failover_direct': false,
      'network.proxy.allow_bypass': false,
      'network.dns.disabled': true,
    },
  });
  const page = await browser.newPage();
  await page.goto(url);
  return {
    evaluate: (expression) => page.evaluate(expression),
    async close() {
      await browser.close();
      await proxy.close();
    },
  };
}
