# A stand-in written for Weighbridge, not F5's definition. Never apply it to a cluster that has the real one:
# it would replace that, and the API server would drop every field that is missing here.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: cneinstances.k8s.f5.com
  labels:
    weighbridge/stand-in: "true"
spec:
  group: k8s.f5.com
  scope: Namespaced
  names:
    kind: CNEInstance
    plural: cneinstances
    singular: cneinstance
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          description: The switch that turns analyzers on. This schema is Weighbridge's stand-in, not F5's.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                # A structural schema cannot name two types, so this one names none.
                intelligentLB:
                  description: "Either true or {enabled: true} turns analyzers on."
                  x-kubernetes-preserve-unknown-fields: true
            status: { type: object, x-kubernetes-preserve-unknown-fields: true }
