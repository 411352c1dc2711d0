"""The admissionregistration.k8s.io group."""

from dataclasses import replace as varied
from typing import Any

from kubeling.api import admissionregistration_v1 as admission
from kubeling.api.catalog import BY_TYPE
from kubeling.apiserver.kind import Kind
from kubeling.apiserver.served import STATUS, status_alone

KINDS: tuple[Kind[Any], ...] = tuple(
    Kind(BY_TYPE[cls], subresources=subresources, generation=(content,), unconditional_update=False)
    for cls, content, subresources in (
        (admission.MutatingWebhookConfiguration, "webhooks", {}),
        (admission.ValidatingWebhookConfiguration, "webhooks", {}),
        (
            admission.ValidatingAdmissionPolicy,
            "spec",
            {"status": varied(STATUS, prepare=status_alone, ignored=("metadata", "spec"))},
        ),
        (admission.ValidatingAdmissionPolicyBinding, "spec", {}),
    )
)
