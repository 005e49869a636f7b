# Weighbridge's analyzer. It shares the resource and the annotation of F5's, not the formula.
# As it stands it only logs what it would do. docs/controller.md says how to build the image and let it write.
apiVersion: v1
kind: Namespace
metadata:
  name: weighbridge-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: weighbridge-analyzer
  namespace: weighbridge-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: weighbridge-analyzer
rules:
  - apiGroups: [""]
    resources: [services]
    verbs: [list, watch]
  # Only those of Dynamo graphs, by their label. Without this right, a frontend has no metrics.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  # For custom scripts.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
  - apiGroups: [k8s.f5.com]
    resources: [cneinstances]
    verbs: [list, watch]
  # Patched for the finalizer.
  - apiGroups: [k8s.f5net.com]
    resources: [f5-big-analyzers]
    verbs: [list, watch, patch]
  - apiGroups: [k8s.f5net.com]
    resources: [f5-big-analyzers/status]
    verbs: [patch]
  # Patched for the two annotations.
  - apiGroups: [gateway.networking.k8s.io]
    resources: [httproutes]
    verbs: [list, watch, patch]
  - apiGroups: [gateway.k8s.f5net.com, gateway.k8s.f5.com]
    resources: [l4routes]
    verbs: [list, watch, patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: weighbridge-analyzer
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: weighbridge-analyzer
subjects:
  - kind: ServiceAccount
    name: weighbridge-analyzer
    namespace: weighbridge-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: weighbridge-analyzer
  namespace: weighbridge-system
rules:
  # Kubernetes cannot limit `create` to one name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [weighbridge-analyzer]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: weighbridge-analyzer
  namespace: weighbridge-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: weighbridge-analyzer
subjects:
  - kind: ServiceAccount
    name: weighbridge-analyzer
    namespace: weighbridge-system
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: weighbridge-analyzer
  namespace: weighbridge-system
  labels:
    app.kubernetes.io/name: weighbridge-analyzer
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: weighbridge-analyzer
  template:
    metadata:
      labels:
        app.kubernetes.io/name: weighbridge-analyzer
    spec:
      serviceAccountName: weighbridge-analyzer
      # Scripts must not reach the token, in a file or through another process.
      automountServiceAccountToken: false
      shareProcessNamespace: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      volumes:
        - name: token
          projected:
            sources:
              - serviceAccountToken: { path: token }
              - configMap:
                  name: kube-root-ca.crt
                  items: [{ key: ca.crt, path: ca.crt }]
              - downwardAPI:
                  items: [{ path: namespace, fieldRef: { fieldPath: metadata.namespace } }]
        # In memory, a full volume refuses writes. On disk, it would have the whole pod evicted.
        - name: script-socket
          emptyDir: { medium: Memory, sizeLimit: 1Mi }
        - name: script-files
          emptyDir: { medium: Memory, sizeLimit: 32Mi }
      containers:
        - name: analyzer
          # No such image is published. The host is one that cannot exist, so that no stranger's image is pulled.
          image: registry.invalid/weighbridge:0.2.0
          imagePullPolicy: IfNotPresent
          command: [node, /app/dist/weighbridge.js, analyzer, --script-runner, /run/weighbridge/scripts.sock]
          # Add --write to let it change the cluster.
          args: []
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
          volumeMounts:
            - { name: token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true }
            - { name: script-socket, mountPath: /run/weighbridge, readOnly: true }
          ports:
            - name: http
              containerPort: 8080
          startupProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 1
            timeoutSeconds: 3
            failureThreshold: 180
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 2
            timeoutSeconds: 3
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 20
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests:
              cpu: 20m
              memory: 128Mi
            limits:
              memory: 512Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
        - name: script-runner
          image: registry.invalid/weighbridge:0.2.0
          imagePullPolicy: IfNotPresent
          # As the first process, the shell reaps orphans, and no script can kill it. Whenever the runner ends, it
          # clears the container of processes and files and starts another, without the kubelet's back-off.
          command:
            - sh
            - -c
            - |
              trap 'exit 0' TERM
              while true; do
                find /tmp /run/weighbridge -mindepth 1 -delete
                node /app/dist/script-runner.js serve-in-container /run/weighbridge/scripts.sock &
                wait $! || sleep 1
                kill -KILL -1 2>/dev/null
              done
          volumeMounts:
            - { name: script-socket, mountPath: /run/weighbridge }
            - { name: script-files, mountPath: /tmp }
          livenessProbe:
            exec:
              command: [node, /app/dist/script-runner.js, check, /run/weighbridge/scripts.sock]
            periodSeconds: 10
            timeoutSeconds: 8
            failureThreshold: 3
          resources:
            requests:
              cpu: 10m
              memory: 64Mi
            limits:
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
