# Webhooks and policies here match only a group that nobody serves, and the Services do not exist: nothing is called.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: sample}
webhooks:
  - name: mutate.example.com
    admissionReviewVersions: [v1, v1beta1]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    reinvocationPolicy: IfNeeded
    timeoutSeconds: 5
    clientConfig: {service: {namespace: absent, name: hook, path: /mutate, port: 8443}, caBundle: YQ==}
    objectSelector: {matchLabels: {mutate: "true"}}
    rules: [{operations: [CREATE, UPDATE], apiGroups: [unserved.example.com], apiVersions: [v1], resources: [a, a/b]}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: sample}
webhooks:
  - name: validate.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    matchPolicy: Exact
    clientConfig: {url: "https://hook.invalid/validate"}
    matchConditions: [{name: not-ann, expression: request.userInfo.username != "ann"}]
    rules:
      - {operations: ["*"], apiGroups: [unserved.example.com], apiVersions: ["*"], resources: ["*"], scope: Cluster}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.aggregated.example.com}
spec:
  group: aggregated.example.com
  version: v1
  groupPriorityMinimum: 100
  versionPriority: 10
  insecureSkipTLSVerify: true
  service: {namespace: absent, name: api}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: sample}
spec:
  failurePolicy: Ignore
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConstraints:
    resourceRules: [{operations: [CREATE], apiGroups: [unserved.example.com], apiVersions: [v1], resources: [a]}]
  matchConditions: [{name: named, expression: has(object.metadata.name)}]
  variables: [{name: replicas, expression: object.spec.replicas}]
  validations:
    - {expression: variables.replicas <= 5, message: too many, reason: Forbidden}
    - {expression: variables.replicas > 0, messageExpression: '"got " + string(variables.replicas)'}
  auditAnnotations: [{key: replicas, valueExpression: string(variables.replicas)}]
status:
  observedGeneration: 1
  typeChecking: {expressionWarnings: [{fieldRef: "spec.validations[0].expression", warning: text}]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: sample}
spec:
  policyName: absent
  validationActions: [Deny, Audit]
  paramRef: {name: limits, namespace: shop, parameterNotFoundAction: Allow}
  matchResources:
    namespaceSelector: {matchLabels: {checked: "true"}}
    excludeResourceRules: [{operations: [DELETE], apiGroups: [""], apiVersions: [v1], resources: [pods]}]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets, shortNames: [wd], categories: [things]}
  versions:
    - name: v1alpha1
      served: true
      storage: false
      deprecated: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
    - name: v1
      served: true
      storage: true
      subresources: {status: {}, scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}}
      additionalPrinterColumns: [{name: Colour, type: string, jsonPath: .spec.colour, priority: 1}]
      selectableFields: [{jsonPath: .spec.colour}]
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [colour]
              x-kubernetes-validations: [{rule: self.replicas <= self.most, message: too many, fieldPath: .replicas}]
              properties:
                colour: {type: string, enum: [Red, Blue]}
                serial:
                  type: string
                  pattern: "^[a-z]+$"
                  maxLength: 20
                  x-kubernetes-validations: [{rule: self == oldSelf}]
                replicas: {type: integer, minimum: 0, default: 1}
                most: {type: integer, format: int32, maximum: 100, default: 10}
                ratio: {type: number, minimum: 0, exclusiveMinimum: true, nullable: true}
                since: {type: string, format: date-time}
                port: {x-kubernetes-int-or-string: true}
                tags: {type: array, maxItems: 3, items: {type: string}, x-kubernetes-list-type: set}
                limits: {type: object, additionalProperties: {type: integer}}
                free: {type: object, x-kubernetes-preserve-unknown-fields: true}
                inner: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
                parts:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name]
                    oneOf: [{required: [size]}, {required: [whole]}]
                    properties: {name: {type: string, minLength: 1}, size: {type: integer}, whole: {type: boolean}}
            status: {type: object, properties: {replicas: {type: integer}, phase: {type: string, default: New}}}
---
apiVersion: example.com/v1
kind: Widget
metadata: {name: sample}
spec:
  colour: Red
  serial: abc
  replicas: 2
  ratio: 0.5
  since: "2020-01-02T03:04:05Z"
  port: http
  tags: [a, b]
  limits: {a: 1}
  free: {any: [thing]}
  inner: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
  parts: [{name: a, size: 1}, {name: b, whole: true}]
status: {replicas: 2}
