import seedrandom from 'seedrandom';
import { MockPod } from '../../pod.ts';
import { GPUS } from '../../server/gpus.ts';
import { MODELS } from '../../server/models.ts';
import { deriveProfile } from '../../server/profile.ts';
import { SERVER_FLAVOURS } from '../servers/flavours.ts';

/** Llama 3.1 8B on H100s under seeded Poisson load, with its clients' own record of what they saw. */
export function loadedPod(server, { engines = 1, limits = {}, seed = 1 } = {}) {
  const hardware = { gpu: GPUS.h100, model: MODELS['llama-3.1-8b'], gpusPerPod: engines, precision: 'bf16' };
  const profile = { ...deriveProfile({ ...hardware, engine: SERVER_FLAVOURS[server].engine, engines }), ...limits };
  const random = seedrandom.alea(`${server}/${seed}`);
  const between = (least, most) => least + Math.floor(random() * (most - least + 1));
  const seen = { inFlight: 0, completed: 0, promptTokens: 0, outputTokens: 0, seconds: 0 };
  const listener = {
    completed({ owner }, atMs) {
      seen.inFlight--;
      seen.completed++;
      seen.promptTokens += owner.promptTokens;
      seen.outputTokens += owner.outputTokens;
      seen.seconds += (atMs - owner.atMs) / 1000;
    },
    dropped: () => seen.inFlight--,
  };
  const pod = new MockPod({ server, modelName: 'llama', profile }, listener, 0);
  let nowMs = 0;
  return {
    pod,
    seen,
    /** Lets time pass with `rate` arrivals a second, and returns the time then. */
    run(durationMs, rate) {
      const nextAfter = (atMs) => atMs - (1000 * Math.log(1 - random())) / rate;
      for (let atMs = nextAfter(nowMs); atMs < nowMs + durationMs; atMs = nextAfter(atMs)) {
        const request = { atMs, promptTokens: between(256, 768), outputTokens: between(1, 511) };
        seen.inFlight++;
        pod.server.submit(request, request, atMs);
      }
      nowMs += durationMs;
      return nowMs;
    },
  };
}
