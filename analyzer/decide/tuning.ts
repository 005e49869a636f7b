/** Every constant of the decision that a scenario cannot set. docs/analyzer.md says how they fit together. */
export const TUNING = {
  // Samples.
  /** A pod's load is this much its arrivals, and the rest its tokens, which also rise when its steps are quick. */
  arrivalsPart: 0.9,
  /** A server that has served for less than this needs no second scrape. Its first counts for so many requests. */
  youngSeconds: 60,
  firstRequests: 20,
  /** Without counters, a pod under this part of the mean load is idling, if it has `fullShare` of a neutral share. */
  idling: 0.4,
  fullShare: 0.8,
  /** DCGM cannot see a queue, so a difference that it shows counts only to this power. */
  lean: 0.35,

  // Estimates.
  /** The most samples that a running mean rests on. */
  memory: 12,
  /** A mean begins afresh when its samples stray by so many standard errors. */
  jump: 3.5,
  /** Of the earlier misses, in the sum that finds a small but lasting change. */
  driftKept: 0.7,
  /** The scatter of a sample, as a part of its size: for one request before any is seen, and at the least. */
  firstNoise: 0.8,
  leastNoise: 0.015,
  /** Of `noiseMargin`, where a difference is to be expected: between backends, and of a pod that queues. */
  expected: 0.65,
  /** The part of the ITL that the load causes: before any change in load is seen, and at the most. */
  firstCrowding: 0.5,
  mostCrowding: 0.88,
  /** A change of load under this part says little of the slope. */
  smallChange: 0.1,
  /** Until a queue shows the batch limit, a pod is trusted with this many times the pool's largest batch. */
  unseenBatch: 2.5,
  /** A batch of this many times a limit shows that it was none. */
  pastLimit: 1.2,
  /** Of `noiseMargin`, since a surplus of arrivals must pass it twice. */
  bypassMargin: 0.75,

  // The split.
  /** The fullest that the pool is taken to be. Beyond it, shares follow capacity. */
  fullest: 0.97,
  /** A backlog is to be worked off in this time, or two periods. */
  drainSeconds: 20,
  /** A backlog counts beyond this many times the usual one, and so many seconds more. */
  backlogMargin: 1.3,
  backlogSeconds: 0.5,
  /** So does the work in a batch, beyond this many times the usual. */
  swollenBatch: 1.6,
  /** Of its part of the pool's capacity. Without traffic, a pod could not show that it has recovered. */
  leastShare: 0.12,
  /** The most that a full share grows in a step, when no queue would show that it has grown too far. */
  blindGrowth: 1.25,

  // Pods that get less than they are owed.
  /** Of a neutral share. */
  floor: 0.02,
  xidShare: 0.25,
  /** A pod at fault still gets about a request a minute, so that it can show that it has healed. */
  probe: { perSecond: 1 / 60, maxShare: 0.04 },
  /** How much more the other pods may be given, so that a new pod can start gently or a GPU with an error be spared. */
  burden: { withRoom: 1 / 3, modest: 0.15, forRamp: 0.02 },
  /** Levels of crowding. From `tight` on a pool has no room, and its pods take turns at being rounded up. */
  crowding: { light: 0.2, tight: 0.5 },

  // Faults.
  /** So many requests that fail, vanish or swell a batch are more than chance. */
  tellingMisses: 3,
  /**
   * Several ingress replicas can each skip a pod in turn, so a light load leaves healthy pods silent for longer. Silence
   * tells only at this multiple of the longest that has ended by itself, counted up to a limit.
   */
  silence: { margin: 2, maxMisses: 4 },
  /**
   * Moving a pod's traffic loads the others, and goes on for a while after it has recovered. So a fault must last, and
   * longest where several pods have it and the rest could not carry them.
   */
  patienceSeconds: { one: 15, several: 65 },
  /** Of the requests that a pod starts. Fewer failures than this are passed over. */
  fewFailures: 0.1,
  /** With this part of the largest batch that it has had, a pod's errors are backpressure. */
  fullBatch: 0.8,

  // Saturation.
  /** A busy GPU below this part of its best clock, or of the pool's rate of steps, is being held back. */
  throttled: 0.8,
  /** Requests leave a batch of over `batch` in waves, so it can have this part of its size waiting and still have room. */
  passingQueue: { part: 0.15, batch: 256 },
};
