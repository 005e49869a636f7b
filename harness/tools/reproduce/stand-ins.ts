import { canonicalAddress } from '../../../platform/address.ts';
import { readWeights, type WeightEntry, writeWeights } from '../../../platform/annotations/weights.ts';
import type { DraftBackend } from './draft.ts';

const QUOTED_IPV6 = /"([\da-f.]*:[\da-f:.]+)"/gi;

/** In a scenario no two pods share an address, and a backend has one family. Other pods get stand-ins. */
export class StandIns {
  private readonly owned = new Set<string>();
  private readonly ipv4Twins = new Map<string, string>();
  private issued = 0;

  /** `dumped` are the addresses that a stand-in must not be. */
  constructor(
    private readonly dumped: ReadonlySet<string>,
    private readonly isIpv4Only: boolean,
  ) {}

  /** The addresses of one backend's pods. */
  claim(wanted: readonly (string | undefined)[]): string[] {
    const isIpv6 = !this.isIpv4Only && wanted.every((address) => address?.includes(':'));
    return wanted.map((dumped) => {
      const address = dumped !== undefined && this.isIpv4Only ? this.asIpv4(dumped) : dumped;
      const fits = address !== undefined && address.includes(':') === isIpv6 && !this.owned.has(address);
      const given = fits ? address : this.fresh(isIpv6);
      this.owned.add(given);
      return given;
    });
  }

  /** The annotation of a route with these backends. Its text changes only where a stand-in needs it. */
  annotationFor(dumpedText: string, backends: readonly DraftBackend[]): string {
    const inFamily = (address: string) => (this.isIpv4Only ? this.asIpv4(address) : address);
    const text = dumpedText.replace(QUOTED_IPV6, (quoted, spelling: string) => {
      const address = this.isIpv4Only ? canonicalAddress(spelling) : undefined;
      return address === undefined ? quoted : `"${this.asIpv4(address)}"`;
    });
    const slots = backends.flatMap((backend) =>
      backend.pods.map((pod) => ({ backend, address: pod.address, was: inFamily(pod.dumpedAddress) })),
    );
    const { entries, problems } = readWeights(text);
    if (problems.length > 0 || slots.every(({ address, was }) => address === was)) return text;
    const moved = entries.flatMap((entry): WeightEntry[] => {
      const holders = slots.filter(({ was }) => was === entry.address);
      const hasOwnEntry = ({ backend, was }: (typeof slots)[number]) =>
        entries.some(({ key, address }) => key === backend.dumpedName && address === was);
      const meant = holders.filter((slot) => slot.backend.dumpedName === entry.key || !hasOwnEntry(slot));
      return meant.length > 0 ? meant.map(({ address }) => ({ ...entry, address })) : [entry];
    });
    const types = new Set(entries.map(({ numberType }) => numberType));
    const isWhole = moved.every(({ weight }) => Number.isSafeInteger(weight));
    return writeWeights(moved, types.has('string') ? 'string' : isWhole && !types.has('float') ? 'integer' : 'float');
  }

  private asIpv4(address: string): string {
    if (!address.includes(':')) return address;
    if (!this.ipv4Twins.has(address)) this.ipv4Twins.set(address, this.fresh(false));
    return this.ipv4Twins.get(address) as string;
  }

  /** From the ranges that are set aside for benchmarks. */
  private fresh(isIpv6: boolean): string {
    for (;;) {
      const number = ++this.issued;
      const address = isIpv6 ? `2001:2::${number.toString(16)}` : `198.19.${(number >> 8) & 255}.${number & 255}`;
      if (!this.dumped.has(address)) return address;
    }
  }
}
