"""Admission policies that make the API server refuse a controller's writes."""


def refusal(resource, operation, when="true", group=""):
    """A policy and its binding, both called `refusal`."""
    head = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": "refusal"}}
    rule = {"apiGroups": [group], "apiVersions": ["*"], "operations": [operation], "resources": [resource]}
    policy = {"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": f"!({when})"}]}
    binding = {"policyName": "refusal", "validationActions": ["Deny"]}
    return [
        head | {"kind": "ValidatingAdmissionPolicy", "spec": policy},
        head | {"kind": "ValidatingAdmissionPolicyBinding", "spec": binding},
    ]


def relent(cluster):
    cluster.delete("validatingadmissionpolicybindings", "refusal")
