// Preloaded into the measured process, which sends its own totals to descriptor 3 as it exits.
const { existsSync, readFileSync, writeSync } = require('node:fs');

const STATUS = '/proc/self/status';

process.on('exit', () => {
  const { userCPUTime, systemCPUTime, maxRSS } = process.resourceUsage();
  // On Linux maxRSS starts from the parent's size, so the kernel's figure for this program alone is read instead.
  const peakKib = existsSync(STATUS) ? Number(/VmHWM:\s*(\d+)/.exec(readFileSync(STATUS, 'utf8'))[1]) : maxRSS;
  writeSync(3, JSON.stringify({ cpuMs: (userCPUTime + systemCPUTime) / 1000, peakMib: peakKib / 1024 }));
});
