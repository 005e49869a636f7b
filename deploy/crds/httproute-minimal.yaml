# A stand-in written for Weighbridge, not the Gateway API's definition. Never apply it to a cluster that has the real one:
# it would replace that, and the API server would drop every field that is missing here.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: httproutes.gateway.networking.k8s.io
  labels:
    weighbridge/stand-in: "true"
  annotations:
    # The API server demands this of every group under k8s.io.
    api-approved.kubernetes.io: unapproved, a stand-in for clusters without the Gateway API
spec:
  group: gateway.networking.k8s.io
  scope: Namespaced
  names:
    kind: HTTPRoute
    plural: httproutes
    singular: httproute
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          description: The part of an HTTPRoute that weights depend on. This schema is Weighbridge's stand-in.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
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
