apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: sample}
rules: [{apiGroups: ["", apps], resources: [pods, deployments/scale], resourceNames: [web], verbs: [get, update]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: sample}
aggregationRule: {clusterRoleSelectors: [{matchLabels: {example.com/aggregate: "true"}}]}
rules: [{nonResourceURLs: [/metrics], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: sample}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: sample}
subjects: [{kind: User, name: ann}, {kind: Group, name: team}, {kind: ServiceAccount, name: web}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: sample}
roleRef: {kind: ClusterRole, name: view}
subjects: [{kind: ServiceAccount, namespace: shop, name: web}]
---
apiVersion: certificates.k8s.io/v1
kind: CertificateSigningRequest
metadata: {name: sample}
spec:
  signerName: example.com/signer
  expirationSeconds: 3600
  usages: [digital signature, client auth]
  request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlISU1IQUNBUUF3RGpFTU1Bb0dBMVVFQXd3RFlXNXVNRmt3RXdZSEtvWkl6ajBDQVFZSUtvWkl6ajBEQVFjRApRZ0FFczc0eWl5UDNpbTFQM1FQSU5rRFlocjdZenVFTmpaSm5YbktieUh1L2lwOWVseUptTFUzSFZTK2puSkxYCndUYVY3TWhjcjZXNi9RT0thM2t1WWVkSEo2QUFNQW9HQ0NxR1NNNDlCQU1DQTBnQU1FVUNJUURnS2lTeFlDR08KeG5kMkhDRW52QzVicWhqbCs2NFZldEF6V21ZdE9Dd3o3UUlnY3dLVmhLdkt3MEtHUTJzaUVEcm8rMDR0cTBHYgpNRzRJd1JGVGNWVm1IRGs9Ci0tLS0tRU5EIENFUlRJRklDQVRFIFJFUVVFU1QtLS0tLQo=
status: {conditions: [{type: Failed, status: "True", reason: Refused}]}
---
apiVersion: authentication.k8s.io/v1
kind: TokenReview
spec: {token: not-a-token, audiences: [vault]}
---
apiVersion: authentication.k8s.io/v1
kind: SelfSubjectReview
---
apiVersion: authorization.k8s.io/v1
kind: SubjectAccessReview
spec:
  user: ann
  groups: [team]
  extra: {scope: [read]}
  resourceAttributes:
    {verb: list, group: apps, resource: deployments, namespace: shop, labelSelector: {rawSelector: app=web}}
---
apiVersion: authorization.k8s.io/v1
kind: LocalSubjectAccessReview
spec: {user: ann, resourceAttributes: {verb: get, resource: pods, namespace: differential-localsubjectaccessreview}}
---
apiVersion: authorization.k8s.io/v1
kind: SelfSubjectAccessReview
spec: {nonResourceAttributes: {verb: get, path: /healthz}}
---
apiVersion: authorization.k8s.io/v1
kind: SelfSubjectRulesReview
spec: {namespace: shop}
