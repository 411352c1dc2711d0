apiVersion: apps/v1
kind: Deployment
metadata: {name: sample}
spec:
  replicas: 3
  minReadySeconds: 5
  progressDeadlineSeconds: 60
  revisionHistoryLimit: 2
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1, maxUnavailable: 25%}}
  selector: {matchLabels: {app: web}, matchExpressions: [{key: tier, operator: NotIn, values: [db]}]}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: "app:1"}]}}
status:
  observedGeneration: 1
  replicas: 3
  updatedReplicas: 3
  readyReplicas: 2
  availableReplicas: 2
  unavailableReplicas: 1
  collisionCount: 1
  conditions: [{type: Available, status: "False", reason: MinimumReplicasUnavailable}]
---
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: sample}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: "app:1"}]}}
status: {replicas: 2, fullyLabeledReplicas: 2, readyReplicas: 1, availableReplicas: 1}
---
apiVersion: v1
kind: ReplicationController
metadata: {name: sample}
spec:
  minReadySeconds: 1
  selector: {app: web}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: "app:1"}]}}
status: {replicas: 1, readyReplicas: 1, availableReplicas: 1}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: sample}
spec:
  serviceName: db
  podManagementPolicy: Parallel
  ordinals: {start: 1}
  updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 1}}
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Retain}
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec: {containers: [{name: db, image: "db:1", volumeMounts: [{name: data, mountPath: /data}]}]}
  volumeClaimTemplates:
    - {metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
status: {replicas: 1, readyReplicas: 1, availableReplicas: 1, currentReplicas: 1, currentRevision: db-1}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: sample}
spec:
  updateStrategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 10%, maxUnavailable: 0}}
  selector: {matchLabels: {app: logs}}
  template: {metadata: {labels: {app: logs}}, spec: {containers: [{name: app, image: "app:1"}]}}
status: {currentNumberScheduled: 2, desiredNumberScheduled: 3, numberMisscheduled: 0, numberReady: 2}
---
apiVersion: apps/v1
kind: ControllerRevision
metadata: {name: sample}
revision: 2
data: {spec: {replicas: 1}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: plain}
spec:
  suspend: true
  template: {spec: {restartPolicy: OnFailure, containers: [{name: app, image: "app:1"}]}}
status:
  startTime: "2020-01-02T03:04:05Z"
  completionTime: "2020-01-02T03:05:05Z"
  succeeded: 1
  conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: indexed}
spec:
  completionMode: Indexed
  completions: 6
  parallelism: 2
  backoffLimitPerIndex: 1
  maxFailedIndexes: 2
  activeDeadlineSeconds: 600
  ttlSecondsAfterFinished: 60
  podReplacementPolicy: Failed
  managedBy: example.com/queue
  successPolicy: {rules: [{succeededIndexes: "0,2-3", succeededCount: 2}]}
  podFailurePolicy:
    rules:
      - {action: FailIndex, onExitCodes: {containerName: app, operator: In, values: [1, 42]}}
      - {action: Ignore, onPodConditions: [{type: DisruptionTarget}]}
  template: {spec: {restartPolicy: Never, containers: [{name: app, image: "app:1"}]}}
status:
  startTime: "2020-01-02T03:04:05Z"
  active: 2
  ready: 1
  succeeded: 2
  failed: 1
  completedIndexes: 0-1
  failedIndexes: "2"
  uncountedTerminatedPods: {succeeded: [00000000-0000-0000-0000-000000000001]}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: sample}
spec:
  schedule: "*/5 1-3 * * MON"
  timeZone: Europe/Oslo
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 30
  successfulJobsHistoryLimit: 1
  jobTemplate:
    spec:
      backoffLimit: 2
      template: {spec: {restartPolicy: Never, containers: [{name: app, image: "app:1"}]}}
status: {lastScheduleTime: "2020-01-02T03:04:05Z", active: [{kind: Job, name: sample-1}]}
---
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata: {name: first}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  minReplicas: 2
  maxReplicas: 5
  targetCPUUtilizationPercentage: 70
status: {currentReplicas: 2, desiredReplicas: 3, currentCPUUtilizationPercentage: 90}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: second}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  maxReplicas: 5
  metrics:
    - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}
    - type: ContainerResource
      containerResource: {name: memory, container: app, target: {type: AverageValue, averageValue: 1Gi}}
    - {type: Pods, pods: {metric: {name: requests}, target: {type: AverageValue, averageValue: "10"}}}
    - type: Object
      object: {describedObject: {kind: Service, name: web}, metric: {name: hits}, target: {type: Value, value: 1k}}
    - type: External
      external: {metric: {name: queue, selector: {matchLabels: {name: a}}}, target: {type: Value, value: "5"}}
  behavior:
    scaleUp: {selectPolicy: Min, policies: [{type: Pods, value: 2, periodSeconds: 30}]}
    scaleDown: {stabilizationWindowSeconds: 60}
status: {currentReplicas: 1, desiredReplicas: 2, conditions: [{type: AbleToScale, status: "True"}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: sample}
spec: {minAvailable: 50%, unhealthyPodEvictionPolicy: AlwaysAllow, selector: {matchLabels: {app: web}}}
status:
  currentHealthy: 2
  desiredHealthy: 1
  disruptionsAllowed: 1
  expectedPods: 2
  disruptedPods: {web-1: "2020-01-02T03:04:05Z"}
  conditions:
    - {type: DisruptionAllowed, status: "True", reason: Enough, message: "", lastTransitionTime: "2020-01-02T03:04:05Z"}
