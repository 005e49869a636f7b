import { printable, quoteForShell } from '../text/printable.ts';

/** What `--keep` prints: commands to look inside, and to remove what is left. */
export function keptClusterAdvice(
  { name, kubeconfigPath }: { readonly name: string; readonly kubeconfigPath: string },
  namespaces: readonly string[],
): string {
  const kubeconfig = `--kubeconfig ${quoteForShell(kubeconfigPath)}`;
  const kubectl = `  kubectl ${kubeconfig}`;
  const names = namespaces.map(quoteForShell);
  const places = names.length > 0 ? names.map((namespace) => `--namespace ${namespace}`) : ['--all-namespaces'];
  return [
    `\nThe cluster ${name} is kept, and the next run will reuse it. Its kubeconfig is ${printable(kubeconfigPath)}.`,
    'Look inside:',
    ...places.map((place) => `${kubectl} get pods,httproutes,events ${place}`),
    ...(names.length > 0 ? ["Remove this run's namespaces:", `${kubectl} delete namespace ${names.join(' ')}`] : []),
    'Delete the cluster:',
    `  kind delete cluster --name ${name} ${kubeconfig}\n`,
  ].join('\n');
}
