import { namespaceOf } from '../../../platform/cluster.ts';
import { groupBy } from '../../../platform/grouping.ts';
import {
  type BackendRef,
  backendRefsByRule,
  isRouteKind,
  POOL_KIND,
  type RouteRef,
  routeId,
} from '../../../platform/routes.ts';
import { countOf, listOf, shown, unknownWord } from '../../../platform/wording.ts';
import type { Field } from '../document/field.ts';
import type { Manifests } from './manifests.ts';

export interface KnownRoute {
  readonly ref: RouteRef;
  /** The backends of each rule: as the run starts, and then after each `apply`. */
  readonly versions: BackendRef[][][];
}

/** A place where a route names a Service. */
export interface Mention {
  readonly name: string;
  readonly namespace: string;
  readonly field: Field;
}

const qualified = ({ namespace, name }: RouteRef) => `${namespace}/${name}`;

/** Every route that exists at some time in the run. */
export class Routes {
  readonly isComplete: boolean;
  readonly mentions: Mention[] = [];
  private readonly byId = new Map<string, KnownRoute>();
  private byName: ReadonlyMap<string, KnownRoute[]> | undefined;

  constructor({ kept, isComplete }: Manifests) {
    this.isComplete = isComplete;
    for (const { object, field } of kept) {
      if (!isRouteKind(object.kind)) continue;
      const ref = { kind: object.kind, namespace: namespaceOf(object), name: object.metadata.name };
      const versions = [...(this.get(ref)?.versions ?? []), backendRefsByRule(object)];
      this.byId.set(routeId(ref), { ref, versions });
      for (const rule of field.at('spec', 'rules').items()) {
        for (const backendRef of rule.at('backendRefs').items()) this.addMention(ref, backendRef);
      }
    }
  }

  get all(): KnownRoute[] {
    return [...this.byId.values()];
  }

  get(ref: RouteRef): KnownRoute | undefined {
    return this.byId.get(routeId(ref));
  }

  /** The route that a field names, as `name` or `namespace/name`. */
  find(field: Field): KnownRoute | undefined {
    const { text } = field;
    if (text === undefined) return undefined;
    const nameOf = ({ ref }: KnownRoute) => (text.includes('/') ? qualified(ref) : ref.name);
    this.byName ??= groupBy(this.all, ({ ref }) => ref.name);
    const found = (this.byName.get(text.slice(text.indexOf('/') + 1)) ?? []).filter((route) => nameOf(route) === text);
    if (found.length > 1) {
      const advice = new Set(found.map(({ ref }) => ref.namespace)).size > 1 ? 'write namespace/name' : 'rename one';
      return field.report(`${shown(text)} could be ${listOf(found.map(({ ref }) => routeId(ref)))}; ${advice}`);
    }
    if (found.length === 0 && this.isComplete) field.report(unknownWord('route', text, this.all.map(nameOf)));
    return found[0];
  }

  /** Reports a rule that the route never has. */
  checkRule({ ref, versions }: KnownRoute, rule: number, field: Field): boolean {
    const count = Math.max(...versions.map((rules) => rules.length));
    if (rule >= count && this.isComplete) {
      field.report(`there is no rule ${rule}: route ${ref.name} has ${countOf(count, 'rule')}, counted from 0`);
    }
    return rule < count;
  }

  private addMention(route: RouteRef, backendRef: Field): void {
    const field = backendRef.at('name');
    if (field.text === undefined) return;
    const kind = backendRef.at('kind').text ?? 'Service';
    if (kind === 'Service' || kind === POOL_KIND) {
      this.mentions.push({ name: field.text, namespace: backendRef.at('namespace').text ?? route.namespace, field });
      return;
    }
    const message = `${routeId(route)} names the ${kind} ${field.text}, which gets no traffic: only Services and InferencePools do`;
    field.origin.findings.note('warning', 'backend-not-a-service', message);
  }
}
