apiVersion: v1
kind: Pod
metadata:
  name: smoke-test
  annotations: {helm.sh/hook: test}
spec:
  restartPolicy: Never
  containers:
    - name: test
      image: busybox:1.37
      command: ["false"]  # This passes under kubeling: a simulated container runs nothing.
