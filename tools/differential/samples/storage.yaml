apiVersion: v1
kind: PersistentVolume
metadata: {name: csi}
spec:
  capacity: {storage: 10Gi}
  accessModes: [ReadWriteOnce, ReadOnlyMany]
  persistentVolumeReclaimPolicy: Delete
  storageClassName: fast
  volumeAttributesClassName: gold
  mountOptions: [noatime]
  claimRef: {namespace: shop, name: data}
  csi:
    driver: csi.example.com
    volumeHandle: disk-1
    volumeAttributes: {tier: gold}
    controllerExpandSecretRef: {namespace: shop, name: keys}
status: {phase: Bound}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: local}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOncePod]
  volumeMode: Block
  local: {path: /dev/sdb}
  nodeAffinity:
    required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [a]}]}]}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: sample}
spec:
  accessModes: [ReadWriteOnce]
  storageClassName: fast
  volumeMode: Filesystem
  resources: {requests: {storage: 1Gi}}
  selector: {matchLabels: {tier: gold}}
  dataSource: {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: nightly}
status:
  phase: Bound
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  allocatedResources: {storage: 2Gi}
  allocatedResourceStatuses: {storage: NodeResizePending}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: sample}
provisioner: csi.example.com
parameters: {tier: gold}
reclaimPolicy: Retain
allowVolumeExpansion: true
volumeBindingMode: WaitForFirstConsumer
allowedTopologies: [{matchLabelExpressions: [{key: zone, values: [a, b]}]}]
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: csi.example.com}
spec:
  attachRequired: false
  podInfoOnMount: true
  fsGroupPolicy: File
  volumeLifecycleModes: [Persistent, Ephemeral]
  tokenRequests: [{audience: vault, expirationSeconds: 600}]
---
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: {name: node-1}
spec:
  drivers: [{name: csi.example.com, nodeID: node-1, topologyKeys: [example.com/zone], allocatable: {count: 16}}]
---
apiVersion: storage.k8s.io/v1
kind: CSIStorageCapacity
metadata: {name: sample}
storageClassName: fast
capacity: 100Gi
maximumVolumeSize: 10Gi
nodeTopology: {matchLabels: {zone: a}}
---
apiVersion: storage.k8s.io/v1
kind: VolumeAttachment
metadata: {name: sample}
spec: {attacher: csi.example.com, nodeName: node-1, source: {persistentVolumeName: disk}}
status: {attached: true, attachmentMetadata: {device: /dev/sdb}, detachError: {message: busy}}
---
apiVersion: storage.k8s.io/v1
kind: VolumeAttributesClass
metadata: {name: sample}
driverName: csi.example.com
parameters: {iops: "500"}
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: sample}
spec:
  selectors: [{cel: {expression: device.driver == "gpu.example.com"}}]
  config: [{opaque: {driver: gpu.example.com, parameters: {mode: shared}}}]
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: sample}
spec:
  devices:
    requests:
      - {name: first, exactly: {deviceClassName: gpu, allocationMode: ExactCount, count: 2}}
      - {name: second, firstAvailable: [{name: big, deviceClassName: gpu}, {name: small, deviceClassName: gpu}]}
    constraints: [{requests: [first, second], matchAttribute: example.com/bus}]
    config: [{requests: [first], opaque: {driver: gpu.example.com, parameters: {mode: shared}}}]
status:
  allocation: {devices: {results: [{request: first, driver: gpu.example.com, pool: node-1, device: gpu-0}]}}
  reservedFor: [{resource: pods, name: web, uid: 00000000-0000-0000-0000-000000000001}]
  devices: [{driver: gpu.example.com, pool: node-1, device: gpu-0, networkData: {ips: [192.0.2.1/24]}}]
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: sample}
spec:
  metadata: {labels: {use: training}}
  spec: {devices: {requests: [{name: first, exactly: {deviceClassName: gpu, allocationMode: All}}]}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: sample}
spec:
  driver: gpu.example.com
  nodeName: node-1
  pool: {name: node-1, generation: 1, resourceSliceCount: 1}
  devices:
    - name: gpu-0
      attributes: {model: {string: a}, cores: {int: 8}, example.com/firmware: {version: 1.2.3}}
      capacity: {memory: {value: 16Gi}}
