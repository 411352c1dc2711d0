apiVersion: v1
kind: Namespace
metadata: {name: mesh-system}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: mesh-authz, namespace: mesh-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: mesh-authz}
rules:
  - {apiGroups: [""], resources: [pods, services], verbs: [list, watch]}
  - {apiGroups: [""], resources: [configmaps], verbs: [list, watch, create, patch]}
  - {apiGroups: [mesh.example.com], resources: [authorizationpolicies], verbs: [list, watch]}
  - {apiGroups: [mesh.example.com], resources: [authorizationpolicies/status], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: mesh-authz}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: mesh-authz}
subjects: [{kind: ServiceAccount, name: mesh-authz, namespace: mesh-system}]
