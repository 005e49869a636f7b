# A stand-in written for Weighbridge, not F5's definition. Never apply it to a cluster that has the real one:
# it would replace that, and the API server would drop every field that is missing here.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: l4routes.gateway.k8s.f5net.com
  labels:
    weighbridge/stand-in: "true"
spec:
  group: gateway.k8s.f5net.com
  scope: Namespaced
  names:
    kind: L4Route
    plural: l4routes
    singular: l4route
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          description: A route balanced per connection, in the group of BNK before 2.4. This schema is Weighbridge's stand-in, not F5's.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                protocol: { type: string, enum: [TCP, UDP] }
                parentRefs:
                  type: array
                  items: { type: object, x-kubernetes-preserve-unknown-fields: true }
                rules:
                  type: array
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      backendRefs:
                        type: array
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          required: [name]
                          properties:
                            name: { type: string, minLength: 1, maxLength: 253 }
                            namespace: { type: string, minLength: 1, maxLength: 63 }
                            port: { type: integer, minimum: 1, maximum: 65535 }
                            weight: { type: integer, minimum: 0, maximum: 1000000, default: 1 }
            status: { type: object, x-kubernetes-preserve-unknown-fields: true }
