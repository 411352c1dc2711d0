apiVersion: v1
kind: Namespace
metadata: {name: sample, labels: {pod-security.kubernetes.io/enforce: baseline}}
spec: {finalizers: [kubernetes, example.com/keep]}
status: {phase: Active, conditions: [{type: Checked, status: "True"}]}
---
apiVersion: v1
kind: Node
metadata: {name: sample, labels: {kubernetes.io/hostname: sample}}
spec:
  podCIDR: 192.0.2.0/24
  podCIDRs: [192.0.2.0/24, "2001:db8::/64"]
  providerID: example://sample
  unschedulable: true
  taints: [{key: dedicated, value: web, effect: NoSchedule}]
status:
  capacity: {cpu: 8, memory: 32Gi, pods: 110}
  allocatable: {cpu: 7500m, memory: 30Gi, pods: 110, example.com/gpu: 1}
  addresses: [{type: InternalIP, address: 192.0.2.1}, {type: Hostname, address: sample}]
  conditions: [{type: Ready, status: "True", lastHeartbeatTime: "2020-01-02T03:04:05Z"}]
  nodeInfo: {kubeletVersion: v1.34.3, operatingSystem: linux}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: sample}
data: {colour: red, app.conf: "a = 1\n"}
binaryData: {logo: AAEC}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: fixed}
immutable: true
data: {colour: red}
---
apiVersion: v1
kind: Secret
metadata: {name: opaque}
immutable: true
data: {key: YQ==}
stringData: {other: text}
---
apiVersion: v1
kind: Secret
metadata: {name: tls}
type: kubernetes.io/tls
data: {tls.crt: YQ==, tls.key: YQ==}
---
apiVersion: v1
kind: Secret
metadata: {name: registry}
type: kubernetes.io/dockerconfigjson
stringData: {.dockerconfigjson: '{"auths": {}}'}
---
apiVersion: v1
kind: Secret
metadata: {name: token, annotations: {kubernetes.io/service-account.name: default}}
type: kubernetes.io/service-account-token
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: sample}
automountServiceAccountToken: false
secrets: [{name: token}]
imagePullSecrets: [{name: registry}]
---
apiVersion: v1
kind: LimitRange
metadata: {name: sample}
spec:
  limits:
    - type: Container
      min: {cpu: 100m}
      max: {cpu: 2, memory: 1Gi}
      default: {cpu: 1}
      defaultRequest: {cpu: 500m}
      maxLimitRequestRatio: {cpu: 4}
    - {type: Pod, max: {cpu: 4}}
    - {type: PersistentVolumeClaim, min: {storage: 1Gi}}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: sample}
spec:
  hard: {pods: 10, requests.cpu: 4, limits.memory: 8Gi}
  scopes: [NotTerminating]
  scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [high]}]}
status: {hard: {pods: 10}, used: {pods: 1}}
---
apiVersion: v1
kind: Event
metadata: {name: first}
involvedObject: {apiVersion: v1, kind: Pod, namespace: differential-event, name: web}
type: Normal
reason: Started
message: Started container app
source: {component: kubelet, host: node-1}
count: 2
firstTimestamp: "2020-01-02T03:04:05Z"
lastTimestamp: "2020-01-02T03:05:05Z"
---
apiVersion: events.k8s.io/v1
kind: Event
metadata: {name: second}
regarding: {apiVersion: v1, kind: Pod, namespace: differential-event, name: web}
eventTime: "2020-01-02T03:04:05.000006Z"
series: {count: 2, lastObservedTime: "2020-01-02T03:05:05.000000Z"}
type: Warning
reason: FailedScheduling
action: Scheduling
note: no nodes available
reportingController: example.com/scheduler
reportingInstance: scheduler-1
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: sample}
spec: {holderIdentity: a, leaseDurationSeconds: 15, leaseTransitions: 1, renewTime: "2020-01-02T03:04:05.000006Z"}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: sample}
value: 1000
preemptionPolicy: Never
description: text
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: sample}
handler: sandbox
overhead: {podFixed: {cpu: 100m, memory: 64Mi}}
scheduling: {nodeSelector: {sandbox: "true"}, tolerations: [{key: sandbox, operator: Exists}]}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: sample}
spec:
  priorityLevelConfiguration: {name: workload-low}
  matchingPrecedence: 5000
  distinguisherMethod: {type: ByUser}
  rules:
    - subjects:
        - {kind: User, user: {name: ann}}
        - {kind: Group, group: {name: team}}
        - {kind: ServiceAccount, serviceAccount: {namespace: shop, name: "*"}}
      resourceRules: [{verbs: [get, list], apiGroups: [""], resources: [pods], namespaces: ["*"], clusterScope: true}]
      nonResourceRules: [{verbs: ["*"], nonResourceURLs: [/healthz/*]}]
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {name: sample}
spec:
  type: Limited
  limited:
    nominalConcurrencyShares: 10
    lendablePercent: 50
    limitResponse: {type: Queue, queuing: {queues: 16, handSize: 4, queueLengthLimit: 50}}
status: {conditions: [{type: Checked, status: "True"}]}
