// Preloaded into the measured process, which sends its peak memory, in MiB, to descriptor 3 as it exits.
const { existsSync, readFileSync, writeSync } = require('node:fs');
const { isMainThread } = require('node:worker_threads');

const STATUS = '/proc/self/status';

process.on('exit', () => {
  if (!isMainThread) return;
  // On Linux maxRSS starts from the parent's size, so the kernel's figure for this program alone is read instead.
  const peakKib = existsSync(STATUS)
    ? Number(/VmHWM:\s*(\d+)/.exec(readFileSync(STATUS, 'utf8'))[1])
    : process.resourceUsage().maxRSS;
  writeSync(3, String(peakKib / 1024));
});
