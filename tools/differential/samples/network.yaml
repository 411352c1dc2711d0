apiVersion: v1
kind: Service
metadata: {name: balanced}
spec:
  type: LoadBalancer
  selector: {app: web}
  externalTrafficPolicy: Local
  externalIPs: [192.0.2.1]
  loadBalancerClass: example.com/balancer
  loadBalancerSourceRanges: [192.0.2.0/24]
  sessionAffinity: ClientIP
  sessionAffinityConfig: {clientIP: {timeoutSeconds: 60}}
  ipFamilyPolicy: SingleStack
  ipFamilies: [IPv4]
  trafficDistribution: PreferClose
  ports:
    - {name: http, port: 80, targetPort: http, nodePort: 30080, appProtocol: kubernetes.io/h2c}
    - {name: dns, port: 53, protocol: UDP}
status:
  loadBalancer:
    ingress: [{ip: 192.0.2.7, ipMode: Proxy}, {hostname: web.example.com, ports: [{port: 80, protocol: TCP}]}]
---
apiVersion: v1
kind: Service
metadata: {name: headless}
spec: {clusterIP: None, publishNotReadyAddresses: true}
---
apiVersion: v1
kind: Service
metadata: {name: exposed}
spec: {type: NodePort, selector: {app: web}, ports: [{port: 80, targetPort: 8080}]}
---
apiVersion: v1
kind: Service
metadata: {name: outside}
spec: {type: ExternalName, externalName: db.example.com}
---
apiVersion: v1
kind: Endpoints
metadata: {name: sample}
subsets:
  - addresses: [{ip: 192.0.2.1, hostname: web-0, nodeName: node-1, targetRef: {kind: Pod, name: web-0}}]
    notReadyAddresses: [{ip: 192.0.2.2}]
    ports: [{name: http, port: 80, appProtocol: http}, {name: dns, port: 53, protocol: UDP}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: sample, labels: {kubernetes.io/service-name: web}}
addressType: IPv4
ports: [{name: http, port: 80, appProtocol: http}, {name: dns, port: 53, protocol: UDP}]
endpoints:
  - addresses: [192.0.2.1]
    conditions: {ready: true, serving: true, terminating: false}
    hostname: web-0
    nodeName: node-1
    zone: a
    hints: {forZones: [{name: a}], forNodes: [{name: node-1}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: sample}
spec:
  ingressClassName: public
  defaultBackend: {resource: {apiGroup: example.com, kind: Bucket, name: pages}}
  tls: [{hosts: [shop.example.com], secretName: shop}]
  rules:
    - host: "*.example.com"
      http:
        paths:
          - {path: /a, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
          - {pathType: ImplementationSpecific, backend: {service: {name: web, port: {name: http}}}}
status: {loadBalancer: {ingress: [{ip: 192.0.2.7}, {hostname: web.example.com}]}}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: sample}
spec:
  controller: example.com/ingress
  parameters: {apiGroup: example.com, kind: Settings, name: main, scope: Namespace, namespace: edge}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: sample}
spec:
  podSelector: {matchLabels: {app: web}}
  policyTypes: [Ingress, Egress]
  ingress:
    - from: [{podSelector: {}, namespaceSelector: {matchLabels: {team: a}}}]
      ports: [{port: http}]
  egress:
    - to: [{ipBlock: {cidr: 192.0.2.0/24, except: [192.0.2.0/28]}}]
      ports: [{protocol: UDP, port: 5000, endPort: 5010}]
---
apiVersion: networking.k8s.io/v1
kind: IPAddress
metadata: {name: 192.0.2.5}
spec: {parentRef: {group: example.com, resource: gateways, namespace: edge, name: main}}
---
apiVersion: networking.k8s.io/v1
kind: ServiceCIDR
metadata: {name: sample}
spec: {cidrs: [127.97.0.0/24]}
status:
  conditions: [{type: Ready, status: "False", reason: New, message: "", lastTransitionTime: "2020-01-02T03:04:05Z"}]
