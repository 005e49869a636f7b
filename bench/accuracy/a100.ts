import { replayClosedLoop } from '../../harness/calibration/closed-loop.ts';
import { GPUS, MODELS } from '../../mocks/server/hardware.ts';
import { deriveProfile } from '../../mocks/server/profile.ts';

/** Token gap by concurrency, of Llama 3 8B on an older NIM. From wbing520/ai-performance-engineering; never fitted. */
const GAPS_MS = { 1: 12.2, 10: 13.6, 25: 15.7, 50: 18.2, 100: 27.7, 200: 48.2 };

export function a100Gaps() {
  const hardware = { gpu: GPUS.a100, model: MODELS['llama-3.1-8b'], gpusPerPod: 1 };
  const profile = deriveProfile({ ...hardware, engine: 'tensorrt-llm', precision: 'bf16' });
  return Object.entries(GAPS_MS).map(([clients, measuredMs]) => {
    const run = { concurrency: Number(clients), promptTokens: 200, outputTokens: 1000 };
    return { clients, measuredMs, simulatedMs: replayClosedLoop(profile, run).gapMs };
  });
}
