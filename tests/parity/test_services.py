"""Cluster IPs and node ports: who gets which, and when they are free again."""

from ipaddress import ip_address, ip_network

import pytest


def service(name, **spec):
    spec = {"ports": [{"port": 80}], "selector": {"app": name}, **spec}
    return {"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": spec}


def attempt(target, manifest, **query):
    return target.post(target.path("services"), manifest, **query)


def change(target, name, **spec):
    return target.patch(target.path("services", name), {"spec": spec})


def node_ports(obj):
    return [port.get("nodePort") for port in obj["spec"]["ports"]]


def address(target, number):
    """One from the low band, which is never given out unasked."""
    return str(ip_network(target.service_range)[number])


def test_a_cluster_ip_is_held_by_an_ip_address_until_the_service_goes(target):
    spec = target.create(service("web"))["spec"]
    assert ip_address(spec["clusterIP"]) in ip_network(target.service_range)
    assert (spec["clusterIPs"], spec["ipFamilies"]) == ([spec["clusterIP"]], ["IPv4"])
    claim = target.read("ipaddresses", spec["clusterIP"])
    assert claim["spec"]["parentRef"] == {"resource": "services", "namespace": target.namespace, "name": "web"}
    target.delete(target.path("services", "web")).ok()
    assert not target.exists("ipaddresses", spec["clusterIP"])


def test_an_address_that_is_taken_or_out_of_range_is_refused(target):
    for ip, why in [
        (address(target, 1), "provided IP is already allocated"),
        ("192.0.2.1", "the provided network does not match the current range"),
    ]:
        response = attempt(target, service("web", clusterIP=ip))
        assert (response.code, response.fields) == (422, ["spec.clusterIPs"])
        assert response.message.endswith(f"failed to allocate IP {ip}: {why}")


def test_a_refused_or_dry_write_claims_nothing(target):
    wanted = {"type": "NodePort", "clusterIP": address(target, 21), "ports": [{"port": 80, "nodePort": 30021}]}
    target.create(service("other"))
    assert attempt(target, service("web", **wanted, sessionAffinity="Sticky")).code == 422
    assert attempt(target, service("other", **wanted)).code == 409
    assert attempt(target, service("web", **wanted), dryRun="All").code == 201
    assert attempt(target, service("web", **wanted)).code == 201


@pytest.mark.parametrize(
    ("port", "why"),
    [
        (30022, "provided port is already allocated"),
        (80, "provided port is not in the valid range. The range of valid ports is 30000-32767"),
    ],
)
def test_a_node_port_that_is_taken_or_out_of_range_is_refused(target, port, why):
    target.create(service("first", type="NodePort", ports=[{"port": 80, "nodePort": 30022}]))
    response = attempt(target, service("second", type="NodePort", ports=[{"port": 80, "nodePort": port}]))
    target.delete(target.path("services", "first")).ok()
    assert (response.fields, response.message.endswith(why)) == (["spec.ports[0].nodePort"], True)


def test_tcp_and_udp_on_one_port_share_a_node_port(target):
    ports = [{"name": "t", "port": 53}, {"name": "u", "port": 53, "protocol": "UDP"}, {"name": "m", "port": 9153}]
    tcp, udp, metrics = node_ports(target.create(service("dns", type="NodePort", ports=ports)))
    assert tcp == udp != metrics


def test_a_replacement_keeps_what_was_allocated(target):
    manifest = service("web", type="LoadBalancer", externalTrafficPolicy="Local")
    created = target.create(manifest)["spec"]
    assert created["healthCheckNodePort"] != created["ports"][0]["nodePort"]
    assert target.put(target.path_of(manifest), manifest).ok()["spec"] == created


def test_a_cluster_ip_cannot_be_changed(target):
    target.create(service("web"))
    for ip in (address(target, 23), "None"):
        response = change(target, "web", clusterIP=ip)
        assert (response.code, response.fields) == (422, ["spec.clusterIPs[0]"])


def test_each_change_of_type_claims_and_frees_what_it_should(target):
    ip = target.create(service("web", type="LoadBalancer", ports=[{"port": 80, "nodePort": 30024}]))["spec"][
        "clusterIP"
    ]

    plain = change(target, "web", type="ClusterIP").ok()
    assert (plain["spec"]["clusterIP"], node_ports(plain)) == (ip, [None])
    assert not {"externalTrafficPolicy", "allocateLoadBalancerNodePorts"} & set(plain["spec"])
    target.create(service("heir", type="NodePort", ports=[{"port": 80, "nodePort": 30024}]))

    alias = change(target, "web", type="ExternalName", externalName="example.com").ok()
    assert set(alias["spec"]) == {"type", "externalName", "ports", "selector", "sessionAffinity"}
    assert not target.exists("ipaddresses", ip)

    back = change(target, "web", type="NodePort", externalName=None).ok()
    assert ip_address(back["spec"]["clusterIP"]) in ip_network(target.service_range)
    assert 30000 <= node_ports(back)[0] <= 32767


def test_a_finalizer_keeps_the_address_claimed(target):
    manifest = service("web") | {"metadata": {"name": "web", "finalizers": ["example.com/hold"]}}
    ip = target.create(manifest)["spec"]["clusterIP"]
    target.delete(target.path_of(manifest)).ok()
    assert target.exists("ipaddresses", ip)
    target.patch(target.path_of(manifest), {"metadata": {"finalizers": None}}).ok()
    assert not target.exists("ipaddresses", ip)


def test_a_load_balancer_may_go_without_node_ports(target):
    assert node_ports(target.create(service("web", type="LoadBalancer", allocateLoadBalancerNodePorts=False))) == [None]


@pytest.mark.parametrize(
    ("spec", "outcome"),
    [
        ({"ipFamilyPolicy": "PreferDualStack"}, ("PreferDualStack", ["IPv4"])),
        ({"clusterIP": "None"}, ("SingleStack", ["IPv4"])),
        ({"clusterIP": "None", "selector": None}, ("RequireDualStack", ["IPv4", "IPv6"])),
        ({"ipFamilyPolicy": "RequireDualStack"}, ["spec.ipFamilyPolicy"]),
        ({"ipFamilies": ["IPv6"]}, ["spec.ipFamilies[0]"]),
        ({"ipFamilies": ["IPv4", "IPv6"]}, ["spec.ipFamilyPolicy"]),
        ({"clusterIP": "2001:db8::1"}, ["spec.clusterIPs[0]"]),
    ],
)
def test_the_cluster_has_only_ipv4(target, spec, outcome):
    response = attempt(target, service("web", **spec))
    stored = response.json.get("spec", {})
    assert (response.fields or (stored["ipFamilyPolicy"], stored["ipFamilies"])) == outcome
