# Policies on one pod, and requests with their verdicts. A request gives only what differs from envoy.Request.
no policy:
  policies: []
  requests: [[{}, allow], [{protocol: tcp}, allow]]
an ALLOW policy without rules:
  policies: [{}]
  requests: [[{}, deny], [{protocol: tcp}, deny]]
an empty rule:
  policies: [{rules: [{}]}, {action: DENY}]
  requests: [[{certificate: null}, allow], [{protocol: tcp}, allow]]
principals:
  policies:
    - rules: [{from: [{source: {principals: [cluster.local/ns/shop/sa/cart, partner.org/*, "*/sa/admin"]}}]}]
  requests:
    - [{}, allow]
    - [{protocol: tcp}, allow]
    - [{certificate: "spiffe://cluster.local/ns/shop/sa/carts"}, deny]
    - [{certificate: "spiffe://partner.org/ns/a/sa/b"}, allow]
    - [{certificate: "spiffe://cluster.local/ns/a/sa/admin"}, allow]
    - [{certificate: null, filter_state: {io.istio.peer_principal: "spiffe://partner.org/ns/a/sa/b"}}, deny]
peers without an identity:
  policies: [{action: DENY, rules: [{from: [{source: {notPrincipals: ["*"]}}]}]}]
  requests: [[{}, allow], [{certificate: null}, deny]]
identity from filter state:
  annotations: {mesh.example.com/peer-identity: filter-state}
  policies: [{rules: [{from: [{source: {namespaces: [shop], principals: ["*/sa/cart"]}}]}]}]
  requests:
    - [{}, deny]
    - [{certificate: null, filter_state: &cart {io.istio.peer_principal: "spiffe://cluster.local/ns/shop/sa/cart"}}, allow]
    - [{protocol: tcp, certificate: null, filter_state: *cart}, allow]
namespaces:
  policies: [{rules: [{from: [{source: {namespaces: [shop, team-*, "*-prod"], notNamespaces: [team-x]}}]}]}]
  requests:
    - [{}, allow]
    - [{certificate: "spiffe://cluster.local/ns/team-a/sa/b"}, allow]
    - [{certificate: "spiffe://cluster.local/ns/team-x/sa/b"}, deny]
    - [{certificate: "spiffe://cluster.local/ns/pay-prod/sa/b"}, allow]
    - [{certificate: "spiffe://cluster.local/ns/shop2/sa/b"}, deny]
    - [{certificate: "spiffe://cluster.local/ns/other/sa/b-prod"}, deny]
addresses:
  policies:
    - rules:
        - from:
            - source: {ipBlocks: [10.1.0.0/16, "fd00::1"], notIpBlocks: [10.1.9.9]}
            - source: {remoteIpBlocks: [198.51.100.0/24], notRemoteIpBlocks: [198.51.100.1]}
  requests:
    - [{protocol: tcp}, allow]
    - [{ip: "fd00::1"}, allow]
    - [{ip: 10.1.9.9}, deny]
    - [{ip: 198.51.100.2}, deny]
    - [{ip: 10.3.0.1, forwarded_for: 198.51.100.2}, allow]
    - [{ip: 10.3.0.1, forwarded_for: 198.51.100.1}, deny]
operations:
  policies:
    - rules:
        - to:
            - operation: {hosts: ["*.example.com"], notHosts: [admin.*], methods: [GET, HEAD], notPorts: ["22"]}
            - operation: {paths: [/api/*, /login], notPaths: ["*.bak"], notMethods: [DELETE], ports: ["8080"]}
  requests:
    - [{host: WEB.Example.com}, allow]
    - [{host: admin.example.com}, deny]
    - [{host: example.org}, deny]
    - [{port: 22}, deny]
    - [{method: POST, path: /api/a}, deny]
    - [{method: POST, path: /api/a, port: 8080}, allow]
    - [{method: POST, path: "/login?next=a", port: 8080}, allow]
    - [{method: POST, path: /api/a.bak, port: 8080}, deny]
    - [{method: DELETE, path: /api/a, port: 8080}, deny]
conditions hold for every source:
  policies:
    - rules:
        - from: [{source: {namespaces: [other]}}, {source: {namespaces: [shop]}}]
          when:
            - {key: "request.headers[X-Version]", values: [v*], notValues: [v1]}
            - {key: "request.headers[x-debug]", notValues: ["*"]}
            - {key: destination.ip, values: [10.2.0.0/24]}
            - {key: connection.sni, notValues: ["*.internal"]}
  requests:
    - [{}, deny]
    - [{headers: {x-version: v2}}, allow]
    - [{headers: {x-version: v1}}, deny]
    - [{headers: {x-version: v2, x-debug: ""}}, deny]
    - [{headers: {x-version: v2}, destination: 10.2.1.1}, deny]
    - [{headers: {x-version: v2}, sni: db.internal}, deny]
the order of actions:
  policies:
    - {rules: [{to: [{operation: {ports: ["80", "81"]}}]}]}
    - {action: DENY, rules: [{to: [{operation: {ports: ["81"]}}]}]}
    - {action: AUDIT, rules: [{to: [{operation: {methods: [POST]}}]}]}
    - {action: CUSTOM, provider: {name: opa}, rules: [{to: [{operation: {paths: [/admin*], ports: ["80"]}}]}]}
    - {action: CUSTOM, provider: {name: sso}, rules: [{to: [{operation: {ports: ["82"]}}]}]}
  requests:
    - [{}, allow]
    - [{port: 81, method: POST}, "log, deny"]
    - [{path: /admin, method: POST}, "ask opa, log, allow"]
    - [{port: 82}, "ask sso, deny"]
    - [{protocol: tcp}, "ask opa, log, allow"]
on TCP an ALLOW rule with HTTP fields is dropped:
  policies: [{rules: [{to: [{operation: {notMethods: [POST], ports: ["80"]}}]}, {to: [{operation: {ports: ["81"]}}]}]}]
  requests: [[{}, allow], [{protocol: tcp}, deny], [{protocol: tcp, port: 81}, allow]]
on TCP a DENY rule keeps its other fields:
  policies: [{action: DENY, rules: [{to: [{operation: {methods: [POST], ports: ["80"]}}]}]}]
  requests: [[{}, allow], [{protocol: tcp}, deny], [{protocol: tcp, port: 81}, allow]]
what cannot be translated allows nothing:
  policies:
    - rules:
        - from: [{source: {namespaces: [shop], requestPrincipals: ["*"]}}]
        - to: [{operation: {notPaths: [/a/*/b]}}]
        - when: [{key: "request.auth.claims[iss]", notValues: [a]}]
  requests: [[{}, deny], [{protocol: tcp}, deny]]
what cannot be translated denies:
  policies:
    - {action: DENY, rules: [{from: [{source: {ipBlocks: [10.0.0.300]}}], to: [{operation: {ports: ["81"]}}]}]}
    - {action: CUSTOM, provider: {name: opa}, rules: [{to: [{operation: {ports: [http], methods: [PUT]}}]}]}
  requests: [[{}, allow], [{port: 81}, deny], [{method: PUT}, deny]]
