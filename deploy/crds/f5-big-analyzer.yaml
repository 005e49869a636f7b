# A stand-in written for Weighbridge, not F5's definition. Never apply it to a cluster that has the real one:
# it would replace that, and the API server would drop every field that is missing here.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: f5-big-analyzers.k8s.f5net.com
  labels:
    weighbridge/stand-in: "true"
spec:
  group: k8s.f5net.com
  scope: Namespaced
  names:
    kind: F5BigAnalyzer
    plural: f5-big-analyzers
    singular: f5-big-analyzer
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - { name: Script, type: string, jsonPath: .spec.script.type }
        - { name: Schedule, type: string, jsonPath: .spec.schedule }
        - { name: Accepted, type: string, jsonPath: '.status.conditions[?(@.type=="Accepted")].status' }
        - { name: Routes, type: string, jsonPath: '.status.conditions[?(@.type=="RoutesResolved")].reason' }
        - { name: Metrics, type: string, jsonPath: '.status.conditions[?(@.type=="MetricsAvailable")].reason' }
        - { name: Reduced, type: string, jsonPath: '.status.conditions[?(@.type=="CapacityReduced")].status' }
        - { name: Age, type: date, jsonPath: .metadata.creationTimestamp }
      schema:
        openAPIV3Schema:
          description: Turns metrics into weights on routes. This schema is Weighbridge's stand-in, not F5's.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [applications, schedule, script]
              properties:
                name:
                  description: By custom, the same as metadata.name.
                  type: string
                applications:
                  description: The routes to weigh.
                  type: array
                  minItems: 1
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [kind, namespace, name]
                  items:
                    type: object
                    required: [kind, group, name, namespace]
                    properties:
                      kind:
                        type: string
                        enum: [HTTPRoute, L4Route]
                      group:
                        type: string
                        enum: [gateway.networking.k8s.io, gateway.k8s.f5net.com, gateway.k8s.f5.com]
                      name:
                        type: string
                        maxLength: 253
                        pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
                      namespace:
                        type: string
                        maxLength: 63
                        pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
                    x-kubernetes-validations:
                      - rule: (self.kind == 'HTTPRoute') == (self.group == 'gateway.networking.k8s.io')
                        fieldPath: .group
                        message: >-
                          HTTPRoute goes with the group gateway.networking.k8s.io,
                          and L4Route with gateway.k8s.f5net.com or gateway.k8s.f5.com
                schedule:
                  description: The time between decisions, as a whole number and s, m, h or d.
                  type: string
                  maxLength: 12
                  pattern: '^[0-9]+[smhd]$'
                  x-kubernetes-validations:
                    - rule: "!self.matches('^(0*[0-9]s|0+[mhd])$')"
                      message: must be at least 10s
                dataSources:
                  description: Where metrics come from. The builtin script asks the first Prometheus.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name]
                    properties:
                      name: { type: string, minLength: 1 }
                      type: { type: string, description: Prometheus when left out. }
                      endpoint: { type: string }
                      username: { type: string }
                      password: { type: string }
                      auth:
                        description: Another place for the same four fields. Those on the entry win.
                        type: object
                        properties:
                          type: { type: string }
                          endpoint: { type: string }
                          username: { type: string }
                          password: { type: string }
                    x-kubernetes-validations:
                      - rule: >-
                          has(self.endpoint) ? self.endpoint != ''
                          : has(self.auth) && has(self.auth.endpoint) && self.auth.endpoint != ''
                        fieldPath: .endpoint
                        reason: FieldValueRequired
                        message: a data source needs an endpoint
                script:
                  type: object
                  required: [type]
                  properties:
                    type:
                      type: string
                      enum: [builtin, custom]
                    builtin:
                      type: object
                      required: [name]
                      properties:
                        name:
                          type: string
                          enum: [LLMLoadMonitor]
                        metricsSources:
                          type: array
                          default: [NIM]
                          minItems: 1
                          maxItems: 3
                          x-kubernetes-list-type: set
                          items:
                            type: string
                            enum: [NIM, vLLM, DCGM]
                          x-kubernetes-validations:
                            - rule: "!('NIM' in self && 'vLLM' in self)"
                              message: NIM and vLLM cannot be combined
                    custom:
                      type: object
                      required: [configMapRef]
                      properties:
                        configMapRef:
                          description: The Python file, in a ConfigMap of this namespace.
                          type: object
                          required: [name, key]
                          properties:
                            name:
                              type: string
                              maxLength: 253
                              pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
                            key: { type: string, minLength: 1 }
                        parameters:
                          type: array
                          x-kubernetes-list-type: map
                          x-kubernetes-list-map-keys: [key]
                          items:
                            type: object
                            required: [key, value]
                            properties:
                              key: { type: string, minLength: 1 }
                              value: { type: string }
                    dynamicCapacityReduction:
                      description: Limits connections, step by step, while the pool stays saturated.
                      type: object
                      properties:
                        enabled: { type: boolean, default: false }
                        aggressiveness:
                          type: string
                          default: medium
                          enum: [low, medium, high]
                  x-kubernetes-validations:
                    - rule: self.type != 'builtin' || has(self.builtin)
                      fieldPath: .builtin
                      reason: FieldValueRequired
                      message: is required when type is builtin
                    - rule: self.type != 'custom' || has(self.custom)
                      fieldPath: .custom
                      reason: FieldValueRequired
                      message: is required when type is custom
            status:
              description: Written by Weighbridge's analyzer.
              type: object
              properties:
                observedGeneration: { type: integer, format: int64 }
                routes:
                  description: The routes that carry this resource's annotations.
                  type: array
                  items:
                    type: object
                    required: [kind, namespace, name]
                    properties:
                      kind: { type: string }
                      namespace: { type: string }
                      name: { type: string }
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: { type: string }
                      status: { type: string, enum: ["True", "False", Unknown] }
                      reason: { type: string }
                      message: { type: string }
                      observedGeneration: { type: integer, format: int64 }
                      lastTransitionTime: { type: string, format: date-time }
