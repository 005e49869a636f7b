import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Browser, chromium, firefox } from 'playwright-core';

/** Without these, Chromium calls home as it starts. */
const FLAGS = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
];

/** The path that the environment's `variable` gives, or else the first of `names` on PATH. */
function findProgram(variable: string, names: readonly string[]): string {
  const { [variable]: named, PATH = '' } = process.env;
  const places = named ? [named] : names.flatMap((name) => PATH.split(delimiter).map((folder) => join(folder, name)));
  const found = places.find((path) => existsSync(path));
  if (found) return found;
  throw new Error(`no ${names[0]} ${named ? `at ${named}` : 'on PATH'}: install it, or set ${variable} to its path`);
}

export function launchChromium(): Promise<Browser> {
  const executablePath = findProgram('CHROMIUM', ['chromium', 'chromium-browser', 'google-chrome']);
  return chromium.launch({ executablePath, args: FLAGS });
}

/** This channel drives a stock Firefox over WebDriver BiDi, where the default needs Playwright's own build. */
export function launchFirefox(): Promise<Browser> {
  return firefox.launch({
    channel: 'moz-firefox',
    executablePath: findProgram('FIREFOX', ['firefox-esr', 'firefox']),
    firefoxUserPrefs: {
      // So that it cannot call home.
      'network.dns.disabled': true,
      'network.proxy.type': 0,
      'network.trr.mode': 5,
      // As on a phone, and in Playwright's Chromium, scroll bars take no room.
      'ui.useOverlayScrollbars': 1,
    },
  });
}
