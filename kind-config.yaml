# The cluster that `weighbridge run --env kind` creates.
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
networking:
  apiServerAddress: 127.0.0.1
  # The relay connects to these two subnets and to nothing else.
  podSubnet: 10.244.0.0/16
  serviceSubnet: 10.96.0.0/16
nodes:
  - role: control-plane
    extraPortMappings:
      # The relay, through which the harness reaches pods. With no hostPort, kind picks a free one.
      - containerPort: 30700
        listenAddress: 127.0.0.1
kubeadmConfigPatches:
  # On a busy machine a lone leader can only lose its lease, and it exits when it does.
  # The higher request rates let namespaces come and go quickly.
  - |
    kind: ClusterConfiguration
    controllerManager:
      extraArgs:
        leader-elect: "false"
        kube-api-qps: "200"
        kube-api-burst: "400"
    scheduler:
      extraArgs:
        leader-elect: "false"
  # The node has 254 pod addresses.
  - |
    kind: KubeletConfiguration
    maxPods: 240
  - |
    kind: KubeProxyConfiguration
    iptables:
      minSyncPeriod: 100ms
