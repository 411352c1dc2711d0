"""A VolumeAttributesClass stays while a claim names it."""

from kubeling import Cluster

FILES = """
apiVersion: storage.k8s.io/v1
kind: VolumeAttributesClass
metadata: {name: fast}
driverName: example.com
parameters: {iops: "9000"}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
  volumeAttributesClassName: fast
"""


def test_an_attributes_class_goes_after_its_last_claim():
    with Cluster(nodes=0) as cluster:
        attributes, claim = cluster.apply(FILES)
        cluster.delete(attributes)
        cluster.settle()
        assert cluster.get("volumeattributesclasses", "fast").metadata.deletion_timestamp
        cluster.delete(claim)
        cluster.settle()
        assert cluster.get("volumeattributesclasses", "fast") is None
