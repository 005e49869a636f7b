import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Browser, chromium } from 'playwright-core';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome'];
/** Without these, Chromium calls home as it starts. */
const FLAGS = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
];

export function launchChromium(): Promise<Browser> {
  const { CHROMIUM: named, PATH = '' } = process.env;
  const places = named ? [named] : NAMES.flatMap((name) => PATH.split(delimiter).map((folder) => join(folder, name)));
  const executablePath = places.find((path) => existsSync(path));
  if (!executablePath) {
    throw new Error(`no Chromium ${named ? `at ${named}` : 'on PATH'}: install it, or set CHROMIUM to its full path`);
  }
  return chromium.launch({ executablePath, args: FLAGS });
}
