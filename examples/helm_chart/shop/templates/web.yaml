apiVersion: v1
kind: ConfigMap
metadata: {name: shop}
data: {CURRENCY: EUR}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: web
          image: nginx:1.29
          envFrom: [{configMapRef: {name: {{ .Values.settings | quote }}}}]
          resources:
            requests: {cpu: {{ .Values.cpu | quote }}}
