import type { BackendPlan } from '../scenario/scenario.ts';
import type { PodPlace } from './stage.ts';

/** Gives pods their addresses, which are only labels: on `kind` they stand for real ones. */
export class AddressBook {
  private readonly reserved: ReadonlySet<string>;
  private readonly lastByPod = new Map<string, string>();
  private issued = 0;

  constructor(backends: readonly BackendPlan[]) {
    this.reserved = new Set(backends.flatMap(({ addresses }) => addresses));
  }

  assign({ name, backend, index }: PodPlace, reuse: boolean): string {
    const last = this.lastByPod.get(name);
    const wanted = last === undefined ? backend.addresses[index] : reuse ? last : undefined;
    const address = wanted ?? this.fresh(backend.addresses[0]?.includes(':') ?? false);
    this.lastByPod.set(name, address);
    return address;
  }

  private fresh(isIpv6: boolean): string {
    for (;;) {
      const [subnet, host] = [Math.floor(this.issued / 250), (this.issued++ % 250) + 2];
      const address = isIpv6
        ? `fd00:10:244::${(subnet + 1).toString(16)}:${host.toString(16)}`
        : `10.${244 + (subnet >> 8)}.${subnet & 255}.${host}`;
      if (!this.reserved.has(address)) return address;
    }
  }
}
