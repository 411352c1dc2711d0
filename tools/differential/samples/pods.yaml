apiVersion: v1
kind: Pod
metadata: {name: plain}
spec:
  containers: [{name: app, image: app}]
status:
  phase: Running
  qosClass: BestEffort
  observedGeneration: 1
  hostIP: 192.0.2.1
  hostIPs: [{ip: 192.0.2.1}]
  podIP: 192.0.2.9
  podIPs: [{ip: 192.0.2.9}, {ip: "2001:db8::9"}]
  startTime: "2020-01-02T03:04:05Z"
  conditions: [{type: Ready, status: "True", lastTransitionTime: "2020-01-02T03:04:05Z"}]
  containerStatuses:
    - name: app
      image: app
      imageID: ""
      ready: true
      started: true
      restartCount: 1
      state: {running: {startedAt: "2020-01-02T03:04:05Z"}}
      lastState: {terminated: {exitCode: 1, reason: Error}}
      user: {linux: {uid: 1, gid: 1, supplementalGroups: [2]}}
---
apiVersion: v1
kind: Pod
metadata:
  name: containers
  labels: {app: web, example.com/tier: front}
  annotations: {note: text, controller.kubernetes.io/pod-deletion-cost: "5"}
  finalizers: [example.com/keep]
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: 00000000-0000-0000-0000-000000000001, controller: true}
spec:
  restartPolicy: OnFailure
  activeDeadlineSeconds: 600
  terminationGracePeriodSeconds: 10
  imagePullSecrets: [{name: registry}]
  initContainers:
    - {name: prepare, image: "tools:1", command: [sh, -c], args: ["true"]}
    - {name: sidecar, image: "proxy:latest", restartPolicy: Always, startupProbe: {tcpSocket: {port: 9000}}}
  containers:
    - name: app
      image: example.com/app:1.2
      imagePullPolicy: Always
      workingDir: /app
      terminationMessagePolicy: FallbackToLogsOnError
      ports: [{name: http, containerPort: 80, hostPort: 8080}, {name: dns, containerPort: 53, protocol: UDP}]
      envFrom: [{prefix: A_, configMapRef: {name: settings}}, {secretRef: {name: keys, optional: true}}]
      env:
        - {name: PLAIN, value: text}
        - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
        - {name: APP, valueFrom: {fieldRef: {fieldPath: "metadata.labels['app']"}}}
        - {name: MEMORY, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1Mi}}}
        - {name: COLOUR, valueFrom: {configMapKeyRef: {name: settings, key: colour}}}
        - {name: KEY, valueFrom: {secretKeyRef: {name: keys, key: main}}}
      resources:
        requests: {cpu: 100m, memory: 64Mi, ephemeral-storage: 1Gi}
        limits: {cpu: 1, memory: 128Mi, example.com/gpu: 1, hugepages-2Mi: 4Mi}
      resizePolicy: [{resourceName: cpu, restartPolicy: NotRequired}]
      livenessProbe:
        httpGet: {path: /live, port: http, scheme: HTTPS, httpHeaders: [{name: X-Probe, value: live}]}
        terminationGracePeriodSeconds: 5
      readinessProbe: {grpc: {port: 81}, periodSeconds: 5, successThreshold: 2}
      startupProbe: {exec: {command: ["true"]}, failureThreshold: 30, initialDelaySeconds: 1}
      lifecycle: {postStart: {httpGet: {port: 80}}, preStop: {sleep: {seconds: 5}}}
---
apiVersion: v1
kind: Pod
metadata: {name: placed, labels: {app: web, version: "1"}}
spec:
  containers: [{name: app, image: "app:1", resources: {claims: [{name: gpu, request: first}]}}]
  resources: {requests: {cpu: 1}, limits: {memory: 1Gi}}
  resourceClaims: [{name: gpu, resourceClaimName: gpu}, {name: nic, resourceClaimTemplateName: nic}]
  schedulerName: other
  schedulingGates: [{name: example.com/quota}]
  readinessGates: [{conditionType: example.com/ready}]
  nodeSelector: {disk: ssd}
  tolerations:
    - {key: dedicated, operator: Equal, value: web, effect: NoSchedule}
    - {key: example.com/flaky, operator: Exists, effect: NoExecute, tolerationSeconds: 60}
  topologySpreadConstraints:
    - maxSkew: 1
      minDomains: 2
      topologyKey: topology.kubernetes.io/zone
      whenUnsatisfiable: DoNotSchedule
      labelSelector: {matchLabels: {app: web}}
      matchLabelKeys: [version]
      nodeTaintsPolicy: Honor
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
          - matchExpressions: [{key: zone, operator: In, values: [a, b]}, {key: cores, operator: Gt, values: ["4"]}]
          - matchFields: [{key: metadata.name, operator: NotIn, values: [node-1]}]
      preferredDuringSchedulingIgnoredDuringExecution:
        - {weight: 10, preference: {matchExpressions: [{key: fast, operator: Exists}]}}
    podAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - {topologyKey: zone, labelSelector: {matchLabels: {app: db}}, namespaces: [data], mismatchLabelKeys: [version]}
    podAntiAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
        - weight: 100
          podAffinityTerm:
            topologyKey: kubernetes.io/hostname
            namespaceSelector: {}
            labelSelector: {matchExpressions: [{key: app, operator: In, values: [web]}]}
---
apiVersion: v1
kind: Pod
metadata: {name: confined}
spec:
  nodeName: node-1
  os: {name: linux}
  hostname: web
  subdomain: shop
  hostUsers: false
  shareProcessNamespace: true
  automountServiceAccountToken: false
  hostAliases: [{ip: 192.0.2.1, hostnames: [db.example.com]}]
  dnsPolicy: None
  dnsConfig: {nameservers: [192.0.2.53], searches: [example.com], options: [{name: ndots, value: "2"}]}
  securityContext:
    runAsUser: 1000
    runAsNonRoot: true
    fsGroup: 2000
    fsGroupChangePolicy: OnRootMismatch
    supplementalGroups: [3000]
    supplementalGroupsPolicy: Strict
    seLinuxChangePolicy: Recursive
    seccompProfile: {type: RuntimeDefault}
    sysctls: [{name: net.ipv4.tcp_syncookies, value: "1"}]
  containers:
    - name: app
      image: "app:1"
      securityContext:
        runAsGroup: 1000
        procMount: Unmasked
        allowPrivilegeEscalation: false
        capabilities: {add: [NET_BIND_SERVICE], drop: [ALL]}
        seLinuxOptions: {level: "s0:c1"}
        seccompProfile: {type: Localhost, localhostProfile: profiles/app.json}
        appArmorProfile: {type: Localhost, localhostProfile: app}
---
apiVersion: v1
kind: Pod
metadata: {name: windows}
spec:
  os: {name: windows}
  hostNetwork: true
  securityContext: {windowsOptions: {hostProcess: true, runAsUserName: 'NT AUTHORITY\SYSTEM'}}
  containers: [{name: app, image: "app:1", ports: [{containerPort: 80}]}]
---
apiVersion: v1
kind: Pod
metadata: {name: volumes}
spec:
  containers:
    - name: app
      image: "app:1"
      securityContext: {privileged: true}
      volumeDevices: [{name: claim, devicePath: /dev/data}]
      volumeMounts:
        - {name: scratch, mountPath: /scratch, subPath: a}
        - {name: host, mountPath: /host, mountPropagation: Bidirectional}
        - {name: settings, mountPath: /settings, readOnly: true, recursiveReadOnly: IfPossible, subPathExpr: $(A)}
  volumes:
    - {name: scratch, emptyDir: {medium: Memory, sizeLimit: 1Gi}}
    - {name: host, hostPath: {path: /var/log, type: Directory}}
    - {name: settings, configMap: {name: settings, items: [{key: a, path: a/b, mode: 256}]}}
    - {name: keys, secret: {secretName: keys, defaultMode: 288}}
    - {name: claim, persistentVolumeClaim: {claimName: data}}
    - {name: csi, csi: {driver: csi.example.com, nodePublishSecretRef: {name: keys}}}
    - name: about
      downwardAPI:
        items:
          - {path: labels, fieldRef: {fieldPath: metadata.labels}}
          - {path: cpu, resourceFieldRef: {containerName: app, resource: requests.cpu}}
    - name: projected
      projected:
        sources:
          - serviceAccountToken: {path: token, audience: vault, expirationSeconds: 600}
          - configMap: {name: settings, items: [{key: a, path: a}]}
          - secret: {name: keys}
    - name: own
      ephemeral:
        volumeClaimTemplate:
          metadata: {labels: {use: scratch}}
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: PodTemplate
metadata: {name: network-volumes}
template:
  metadata: {labels: {app: web}}
  spec:
    containers: [{name: app, image: "app:1"}]
    volumes:
      - {name: nfs, nfs: {server: nfs.example.com, path: /data}}
      - {name: iscsi, iscsi: {targetPortal: "192.0.2.1:3260", iqn: "iqn.2001-04.com.example:disk", lun: 1}}
      - {name: fc, fc: {targetWWNs: [500a0982991b8dc5], lun: 2}}
      - {name: rbd, rbd: {monitors: ["192.0.2.1:6789"], image: disk}}
      - {name: ebs, awsElasticBlockStore: {volumeID: vol-1, partition: 1}}
      - {name: azure, azureDisk: {diskName: disk, diskURI: "https://example.com/disk.vhd"}}
      - {name: git, gitRepo: {repository: "https://example.com/a.git", directory: a}}
---
apiVersion: v1
kind: Binding
metadata: {name: sample}
target: {apiVersion: v1, kind: Node, name: node-1}
