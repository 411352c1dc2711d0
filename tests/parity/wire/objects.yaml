# Objects, each with the row that it is printed as.
parts:
  - &a {name: a, image: "a:1"}
  - &b {name: b, image: "b:1"}
  - &selector {matchLabels: {app: web}}
  - &web {apiVersion: apps/v1, kind: Deployment, name: web}
  - &template {metadata: {labels: {app: web}}, spec: {containers: [*a, *b]}}
rows:
  - object: {apiVersion: v1, kind: ConfigMap, data: {a: b}, binaryData: {c: eA==}}
    row: {Name: NAME, Data: 2, Age: AGE}
  - object: {apiVersion: v1, kind: Secret, stringData: {a: b}}
    row: {Name: NAME, Type: Opaque, Data: 1, Age: AGE}
  - object: {apiVersion: v1, kind: ServiceAccount, secrets: [{name: a}]}
    row: {Name: NAME, Secrets: 1, Age: AGE}
  - object: {apiVersion: v1, kind: LimitRange, spec: {limits: []}}
    row: {Name: NAME, Created At:date: TIME}
  - object: {apiVersion: v1, kind: Endpoints}
    row: {Name: NAME, Endpoints: "<none>", Age: AGE}
  - object: {apiVersion: v1, kind: Endpoints, subsets: [{addresses: [{ip: 10.0.0.1}, {ip: 10.0.0.2}], ports: [{name: a, port: 80}, {name: b, port: 81}]}]}
    row: {Name: NAME, Endpoints: "10.0.0.1:80,10.0.0.2:80,10.0.0.1:81 + 1 more...", Age: AGE}
  - object: {apiVersion: v1, kind: Event, involvedObject: {kind: Pod, name: web, fieldPath: spec}, type: Normal, reason: Pulled, message: " done ", source: {component: kubelet, host: one}, firstTimestamp: "2020-01-01T00:00:00Z"}
    row: {Last Seen: YEARS, Type: Normal, Reason: Pulled, Object: pod/web, Subobject*: spec, Source*: "kubelet, one", Message: done, First Seen*: YEARS, Count*: 1, Name*: NAME}
  - object: {apiVersion: events.k8s.io/v1, kind: Event, regarding: {kind: Pod, name: web}, type: Warning, reason: Failed, action: Pull, note: oh, reportingController: example.com/a, reportingInstance: b, eventTime: "2020-01-01T00:00:00.000000Z", series: {count: 3, lastObservedTime: "2020-02-01T00:00:00.000000Z"}}
    row: {Last Seen: YEARS, Type: Warning, Reason: Failed, Object: pod/web, Subobject*: "", Source*: "example.com/a, b", Message: oh, First Seen*: YEARS, Count*: 3, Name*: NAME}
  - object: {apiVersion: v1, kind: Node}
    row: {Name: NAME, Status: Unknown, Roles: "<none>", Age: AGE, Version: "", Internal-IP*: "<none>", External-IP*: "<none>", OS-Image*: "<unknown>", Kernel-Version*: "<unknown>", Container-Runtime*: "<unknown>"}
  - object: {apiVersion: v1, kind: Node, metadata: {labels: {node-role.kubernetes.io/b: "", kubernetes.io/role: a}}, spec: {unschedulable: true},
      status: {conditions: [{type: Ready, status: Unknown}], addresses: [{type: InternalIP, address: 10.0.0.1}], nodeInfo: {kubeletVersion: v1.34.3, osImage: Linux}}}
    row: {Name: NAME, Status: "NotReady,SchedulingDisabled", Roles: "a,b", Age: AGE, Version: v1.34.3, Internal-IP*: "10.0.0.1", External-IP*: "<none>", OS-Image*: Linux, Kernel-Version*: "<unknown>", Container-Runtime*: "<unknown>"}
  - object: {apiVersion: v1, kind: PersistentVolume, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteMany, ReadWriteOnce], hostPath: {path: /a}, claimRef: {namespace: a, name: b}, storageClassName: fast}}
    row: {Name: NAME, Capacity: "1Gi", Access Modes: "RWO,RWX", Reclaim Policy: Retain, Status: Pending, Claim: a/b, StorageClass: fast, VolumeAttributesClass: "<unset>", Reason: "", Age: AGE, VolumeMode*: Filesystem}
  - object: {apiVersion: v1, kind: PersistentVolumeClaim, spec: {accessModes: [ReadWriteOnce], storageClassName: "", resources: {requests: {storage: 1Gi}}}}
    row: {Name: NAME, Status: Pending, Volume: "", Capacity: "", Access Modes: "", StorageClass: "", VolumeAttributesClass: "<unset>", Age: AGE, VolumeMode*: Filesystem}
  - object: {apiVersion: v1, kind: PersistentVolumeClaim, spec: {accessModes: [ReadWriteOnce], storageClassName: a, volumeName: b, resources: {requests: {storage: 1Gi}}},
      status: {phase: Bound, accessModes: [ReadWriteOnce], capacity: {storage: 2Gi}}}
    row: {Name: NAME, Status: Bound, Volume: b, Capacity: "2Gi", Access Modes: RWO, StorageClass: a, VolumeAttributesClass: "<unset>", Age: AGE, VolumeMode*: Filesystem}
  - object: {apiVersion: v1, kind: PodTemplate, template: *template}
    row: {Name: NAME, Containers: "a,b", Images: "a:1,b:1", Pod Labels: "app=web"}
  - object: {apiVersion: v1, kind: ReplicationController, spec: {template: *template}}
    row: {Name: NAME, Desired:integer: 1, Current:integer: 0, Ready:integer: 0, Age: AGE, Containers*: "a,b", Images*: "a:1,b:1", Selector*: "app=web"}
  - object: {apiVersion: v1, kind: ResourceQuota, status: {hard: {limits.cpu: "2", pods: "3", cpu: "1"}, used: {pods: "1"}}}
    row: {Name: NAME, Request: "cpu: 0/1, pods: 1/3", Limit: "limits.cpu: 0/2", Age: AGE}
  - object: {apiVersion: v1, kind: Service, spec: {clusterIP: None, selector: {b: c, a: b}}}
    row: {Name: NAME, Type: ClusterIP, Cluster-IP: None, External-IP: "<none>", Port(s): "<none>", Age: AGE, Selector*: "a=b,b=c"}
  - object: {apiVersion: v1, kind: Service, spec: {type: ExternalName, externalName: example.com}}
    row: {Name: NAME, Type: ExternalName, Cluster-IP: "<none>", External-IP: example.com, Port(s): "<none>", Age: AGE, Selector*: "<none>"}
  - object: {apiVersion: v1, kind: Service, spec: {type: LoadBalancer, ports: [{port: 80, nodePort: 30071}]}}
    row: {Name: NAME, Type: LoadBalancer, Cluster-IP: IP, External-IP: "<pending>", Port(s): "80:30071/TCP", Age: AGE, Selector*: "<none>"}
  - object: {apiVersion: v1, kind: Service, spec: {type: LoadBalancer, externalIPs: [192.0.2.9], ports: [{port: 53, protocol: UDP, nodePort: 30072}]},
      status: {loadBalancer: {ingress: [{hostname: b.example.com}, {ip: 192.0.2.1}]}}}
    row: {Name: NAME, Type: LoadBalancer, Cluster-IP: IP, External-IP: "192.0.2.1,b.example.com,192.0.2.9", Port(s): "53:30072/UDP", Age: AGE, Selector*: "<none>"}
  - object: {apiVersion: v1, kind: Pod, spec: {containers: [*a], schedulingGates: [{name: wait}], readinessGates: [{conditionType: a}]}}
    row: {Name: NAME, Ready: "0/1", Status: SchedulingGated, Restarts: "0", Age: AGE, IP*: "<none>", Node*: "<none>", Nominated Node*: "<none>", Readiness Gates*: "0/1"}
  - object: {apiVersion: v1, kind: Pod, spec: {containers: [*a, *b], nodeName: one},
      status: {phase: Running, podIP: 10.0.0.1, containerStatuses: [{name: a, ready: true, state: {running: {}}}, {name: b, restartCount: 2, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 1, finishedAt: "2020-01-01T00:00:00Z"}}}]}}
    row: {Name: NAME, Ready: "1/2", Status: CrashLoopBackOff, Restarts: "2 (YEARS ago)", Age: AGE, IP*: "10.0.0.1", Node*: one, Nominated Node*: "<none>", Readiness Gates*: "<none>"}
  - object: {apiVersion: v1, kind: Pod, spec: {containers: [*a, *b]},
      status: {phase: Running, containerStatuses: [{name: a, state: {terminated: {exitCode: 0, reason: Completed}}}, {name: b, ready: true, state: {running: {}}}]}}
    row: {Name: NAME, Ready: "1/2", Status: NotReady, Restarts: "0", Age: AGE, IP*: "<none>", Node*: "<none>", Nominated Node*: "<none>", Readiness Gates*: "<none>"}
  - object: {apiVersion: v1, kind: Pod, spec: {containers: [*a, *b]},
      status: {phase: Failed, containerStatuses: [{name: a, state: {terminated: {exitCode: 0, reason: Completed}}}, {name: b, state: {terminated: {exitCode: 3}}}]}}
    row: {Name: NAME, Ready: "0/2", Status: Completed, Restarts: "0", Age: AGE, IP*: "<none>", Node*: "<none>", Nominated Node*: "<none>", Readiness Gates*: "<none>"}
  - object: {apiVersion: v1, kind: Pod, spec: {containers: [*a]}, status: {phase: Failed, reason: Evicted}}
    row: {Name: NAME, Ready: "0/1", Status: Evicted, Restarts: "0", Age: AGE, IP*: "<none>", Node*: "<none>", Nominated Node*: "<none>", Readiness Gates*: "<none>"}
  - object: {apiVersion: v1, kind: Pod, spec: {containers: [*a], initContainers: [{name: s, image: s, restartPolicy: Always}, *b]},
      status: {initContainerStatuses: [{name: s, started: true, ready: true, restartCount: 1, state: {running: {}}}, {name: b, restartCount: 2, state: {running: {}}}], containerStatuses: [{name: a, state: {waiting: {reason: PodInitializing}}}]}}
    row: {Name: NAME, Ready: "1/2", Status: "Init:1/2", Restarts: "3", Age: AGE, IP*: "<none>", Node*: "<none>", Nominated Node*: "<none>", Readiness Gates*: "<none>"}
  - object: {apiVersion: v1, kind: Pod, spec: {containers: [*a], initContainers: [*b]}, status: {initContainerStatuses: [{name: b, state: {terminated: {exitCode: 137, signal: 9}}}]}}
    row: {Name: NAME, Ready: "0/1", Status: "Init:Signal:9", Restarts: "0", Age: AGE, IP*: "<none>", Node*: "<none>", Nominated Node*: "<none>", Readiness Gates*: "<none>"}
  - object: {apiVersion: v1, kind: Pod, spec: {containers: [*a], initContainers: [*b]},
      status: {phase: Running, initContainerStatuses: [{name: b, restartCount: 4, state: {terminated: {exitCode: 0}}}], containerStatuses: [{name: a, ready: true, state: {running: {}}}]}}
    row: {Name: NAME, Ready: "1/1", Status: Running, Restarts: "0", Age: AGE, IP*: "<none>", Node*: "<none>", Nominated Node*: "<none>", Readiness Gates*: "<none>"}
  - object: {apiVersion: apps/v1, kind: Deployment, spec: {replicas: 3, selector: {matchExpressions: [{key: app, operator: In, values: [web, api]}]}, template: *template},
      status: {replicas: 3, updatedReplicas: 3, readyReplicas: 2, availableReplicas: 1}}
    row: {Name: NAME, Ready: "2/3", Up-to-date: 3, Available: 1, Age: AGE, Containers*: "a,b", Images*: "a:1,b:1", Selector*: "app in (api,web)"}
  - object: {apiVersion: apps/v1, kind: ReplicaSet, spec: {selector: *selector, template: *template}, status: {replicas: 3, readyReplicas: 2}}
    row: {Name: NAME, Desired:integer: 1, Current:integer: 3, Ready:integer: 2, Age: AGE, Containers*: "a,b", Images*: "a:1,b:1", Selector*: "app=web"}
  - object: {apiVersion: apps/v1, kind: StatefulSet, spec: {selector: *selector, template: *template}}
    row: {Name: NAME, Ready: "0/1", Age: AGE, Containers*: "a,b", Images*: "a:1,b:1"}
  - object: {apiVersion: apps/v1, kind: DaemonSet, spec: {selector: *selector, template: *template},
      status: {desiredNumberScheduled: 5, currentNumberScheduled: 4, numberReady: 3, updatedNumberScheduled: 2, numberAvailable: 1}}
    row: {Name: NAME, Desired:integer: 5, Current:integer: 4, Ready:integer: 3, Up-to-date:integer: 2, Available:integer: 1, Node Selector: "<none>", Age: AGE, Containers*: "a,b", Images*: "a:1,b:1", Selector*: "app=web"}
  - object: {apiVersion: apps/v1, kind: ControllerRevision, metadata: {ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, uid: u, controller: true}]}, data: {a: 1}, revision: 2}
    row: {Name: NAME, Controller: statefulset.apps/db, Revision: 2, Age: AGE}
  - object: {apiVersion: batch/v1, kind: Job, spec: {suspend: true, parallelism: 2, manualSelector: true, selector: *selector, template: {metadata: {labels: {app: web}}, spec: {restartPolicy: Never, containers: [*a]}}},
      status: {conditions: [{type: Suspended, status: "True"}]}}
    row: {Name: NAME, Status: Suspended, Completions: "0/1 of 2", Duration: "", Age: AGE, Containers*: a, Images*: a:1, Selector*: "app=web"}
  - object: {apiVersion: batch/v1, kind: Job, spec: {manualSelector: true, selector: *selector, template: {metadata: {labels: {app: web}}, spec: {restartPolicy: Never, containers: [*a]}}},
      status: {succeeded: 1, startTime: "2020-01-01T00:00:00Z", completionTime: "2020-01-01T03:20:00Z", conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]}}
    row: {Name: NAME, Status: Complete, Completions: "1/1", Duration: "3h20m", Age: AGE, Containers*: a, Images*: a:1, Selector*: "app=web"}
  - object: {apiVersion: batch/v1, kind: CronJob, spec: {schedule: "@daily", jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [*a]}}}}}}
    row: {Name: NAME, Schedule: "@daily", Timezone: "<none>", Suspend:boolean: "False", Active:integer: 0, Last Schedule: "<none>", Age: AGE, Containers*: a, Images*: a:1, Selector*: "<none>"}
  - object: {apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, spec: {scaleTargetRef: *web, maxReplicas: 3}}
    row: {Name: NAME, Reference: Deployment/web, Targets: "cpu: <unknown>/80%", MinPods: "1", MaxPods: 3, Replicas: 0, Age: AGE}
  - object: {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, spec: {scaleTargetRef: *web, maxReplicas: 3, metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}}, {type: External, external: {metric: {name: q}, target: {type: AverageValue, averageValue: "4"}}}, {type: Pods, pods: {metric: {name: q}, target: {type: AverageValue, averageValue: "4"}}}]},
      status: {desiredReplicas: 1, currentReplicas: 2, currentMetrics: [{type: Resource, resource: {name: cpu, current: {averageUtilization: 7}}}]}}
    row: {Name: NAME, Reference: Deployment/web, Targets: "cpu: 7%/50%, <unknown>/4 (avg) + 1 more...", MinPods: "1", MaxPods: 3, Replicas: 2, Age: AGE}
  - object: {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, spec: {scaleTargetRef: *web, maxReplicas: 3, metrics: [{type: ContainerResource, containerResource: {name: memory, container: a, target: {type: AverageValue, averageValue: 1Gi}}}, {type: Object, object: {describedObject: *web, metric: {name: q}, target: {type: Value, value: "4"}}}]}}
    row: {Name: NAME, Reference: Deployment/web, Targets: "memory: <unknown>/1Gi, <unknown>/4", MinPods: "1", MaxPods: 3, Replicas: 0, Age: AGE}
  - object: {apiVersion: networking.k8s.io/v1, kind: Ingress, spec: {tls: [{}], rules: [{host: a.com}, {host: b.com}, {host: c.com}, {host: d.com}]}, status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}}
    row: {Name: NAME, Class: "<none>", Hosts: "a.com,b.com,c.com + 1 more...", Address: "192.0.2.1", Ports: "80, 443", Age: AGE}
  - object: {apiVersion: networking.k8s.io/v1, kind: Ingress, spec: {ingressClassName: a, defaultBackend: {service: {name: a, port: {number: 80}}}}}
    row: {Name: NAME, Class: a, Hosts: "*", Address: "", Ports: "80", Age: AGE}
  - object: {apiVersion: networking.k8s.io/v1, kind: IngressClass, spec: {controller: example.com/a, parameters: {apiGroup: example.com, kind: Config, name: b}}}
    row: {Name: NAME, Controller: example.com/a, Parameters: Config.example.com/b, Age: AGE}
  - object: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, spec: {podSelector: {}}}
    row: {Name: NAME, Pod-Selector: "<none>", Age: AGE}
  - object: {apiVersion: networking.k8s.io/v1, kind: IPAddress, metadata: {name: 192.0.2.7}, spec: {parentRef: {group: example.com, resource: gates, name: a}}}
    row: {Name: "192.0.2.7", ParentRef: gates.example.com/a}
  - object: {apiVersion: policy/v1, kind: PodDisruptionBudget, spec: {minAvailable: 0}}
    row: {Name: NAME, Min Available: "0", Max Unavailable: N/A, Allowed Disruptions:integer: 0, Age: AGE}
  - object: {apiVersion: rbac.authorization.k8s.io/v1, kind: Role}
    row: {Name: NAME, Created At:date: TIME}
  - object: {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, roleRef: {kind: Role, name: a}, subjects: [{kind: User, name: a}, {kind: User, name: b}, {kind: ServiceAccount, name: c}]}
    row: {Name: NAME, Role: Role/a, Age: AGE, Users*: "a, b", Groups*: "", ServiceAccounts*: "/c"}
  - object: {apiVersion: storage.k8s.io/v1, kind: CSIDriver, spec: {tokenRequests: [{audience: a}]}}
    row: {Name: NAME, AttachRequired:boolean: true, PodInfoOnMount:boolean: false, StorageCapacity:boolean: false, TokenRequests: a, RequiresRepublish:boolean: false, Modes: Persistent, Age: AGE}
  - object: {apiVersion: storage.k8s.io/v1, kind: CSINode, spec: {drivers: [{name: a, nodeID: b}]}}
    row: {Name: NAME, Drivers:integer: 1, Age: AGE}
  - object: {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {annotations: {storageclass.kubernetes.io/is-default-class: "true"}}, provisioner: example.com/a}
    row: {Name: NAME (default), Provisioner: example.com/a, ReclaimPolicy: Delete, VolumeBindingMode: Immediate, AllowVolumeExpansion: false, Age: AGE}
  - object: {apiVersion: storage.k8s.io/v1, kind: VolumeAttachment, spec: {attacher: a, nodeName: b, source: {persistentVolumeName: c}}}
    row: {Name: NAME, Attacher: a, PV: c, Node: b, Attached:boolean: false, Age: AGE}
  - object: {apiVersion: storage.k8s.io/v1, kind: VolumeAttributesClass, driverName: a, parameters: {a: b}}
    row: {Name: NAME, DriverName: a, Age: AGE}
  - object: {apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration}
    row: {Name: NAME, Webhooks:integer: 0, Age: AGE}
  - object: {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, spec: {matchConstraints: {resourceRules: [{apiGroups: [example.com], apiVersions: [v1], operations: [CREATE], resources: [none]}]}, validations: [{expression: "true"}]}}
    row: {Name: NAME, Validations:integer: 1, ParamKind: "<unset>", Age: AGE}
  - object: {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, spec: {policyName: none, validationActions: [Audit], paramRef: {name: a, parameterNotFoundAction: Allow}}}
    row: {Name: NAME, PolicyName: none, ParamRef: "*/a", Age: AGE}
  - object: {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, value: 7}
    row: {Name: NAME, Value:integer: 7, Global-Default:boolean: false, Age: AGE, PreemptionPolicy: PreemptLowerPriority}
  - object: {apiVersion: coordination.k8s.io/v1, kind: Lease, spec: {holderIdentity: a}}
    row: {Name: NAME, Holder: a, Age: AGE}
  - object: {apiVersion: node.k8s.io/v1, kind: RuntimeClass, handler: a}
    row: {Name: NAME, Handler: a, Age: AGE}
  - object: {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4, endpoints: [{addresses: [10.0.0.1, 10.0.0.2]}, {addresses: [10.0.0.3, 10.0.0.4]}]}
    row: {Name: NAME, AddressType: IPv4, Ports: "<unset>", Endpoints: "10.0.0.1,10.0.0.2,10.0.0.3 + 1 more...", Age: AGE}
  - object: {apiVersion: resource.k8s.io/v1, kind: DeviceClass, spec: {}}
    row: {Name: NAME, Age: AGE}
  - object: {apiVersion: resource.k8s.io/v1, kind: ResourceClaim, spec: {}}
    row: {Name: NAME, State: pending, Age: AGE}
  - object: {apiVersion: resource.k8s.io/v1, kind: ResourceSlice, spec: {driver: a.example.com, allNodes: true, pool: {name: b, resourceSliceCount: 1}}}
    row: {Name: NAME, Node: "", Driver: a.example.com, Pool: b, Age: AGE}
  - object: {apiVersion: flowcontrol.apiserver.k8s.io/v1, kind: PriorityLevelConfiguration, spec: {type: Limited, limited: {limitResponse: {type: Queue, queuing: {}}}}}
    row: {Name: NAME, Type: Limited, NominalConcurrencyShares: 30, Queues: 64, HandSize: 8, QueueLengthLimit: 50, Age: AGE}
