apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: authorizationpolicies.mesh.example.com}
spec:
  group: mesh.example.com
  names: {kind: AuthorizationPolicy, plural: authorizationpolicies}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Action, type: string, jsonPath: .spec.action}
        - {name: Status, type: string, jsonPath: '.status.conditions[?(@.type=="Accepted")].reason'}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
            spec:
              type: object
              x-kubernetes-validations:
                - rule: "!(has(self.selector) && has(self.targetRefs))"
                  message: choose one of selector and targetRefs
                - rule: "has(self.provider) == (self.action == 'CUSTOM')"
                  message: a CUSTOM policy needs a provider, and no other takes one
              properties:
                action: {type: string, enum: [ALLOW, DENY, AUDIT, CUSTOM], default: ALLOW}
                provider:
                  type: object
                  required: [name]
                  properties:
                    name: {type: string, minLength: 1}
                selector:
                  type: object
                  properties:
                    matchLabels: {type: object, additionalProperties: {type: string}}
                targetRefs:
                  type: array
                  minItems: 1
                  items:
                    type: object
                    required: [kind, name]
                    properties:
                      group: {type: string, enum: [""]}
                      kind: {type: string, enum: [Service]}
                      name: {type: string}
                rules:
                  type: array
                  items:
                    type: object
                    properties:
                      from:
                        type: array
                        minItems: 1
                        items:
                          type: object
                          required: [source]
                          properties:
                            # Any field is kept: one that was pruned would widen an ALLOW rule unnoticed.
                            source: &fields
                              type: object
                              minProperties: 1
                              additionalProperties: &values {type: array, minItems: 1, items: {type: string}}
                      to:
                        type: array
                        minItems: 1
                        items:
                          type: object
                          required: [operation]
                          properties:
                            operation: *fields
                      when:
                        type: array
                        items:
                          type: object
                          required: [key]
                          anyOf: [{required: [values]}, {required: [notValues]}]
                          properties:
                            key: {type: string}
                            values: *values
                            notValues: *values
