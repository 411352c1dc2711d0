"""Approving or signing a certificate takes a permission on its signer."""

from kubeling.api.certificates_v1 import CertificateSigningRequest as Signing
from kubeling.api.field_errors import quoted
from kubeling.apiserver.admission.chain import Plugin, refusal
from kubeling.apiserver.kind import Write
from kubeling.rules.rbac import Access

_GROUP = "certificates.k8s.io"


class _SignerPlugin(Plugin):
    def _require(self, write: Write[Signing], verb: str) -> None:
        signer = write.new.spec.signer_name
        accesses = (Access(verb, _GROUP, "signers", name=name) for name in (signer, f"{signer.partition('/')[0]}/*"))
        if not any(self.api.authorizer.decide(write.request.user, access).allowed for access in accesses):
            raise refusal(write, f"user not permitted to {verb} requests with signerName {quoted(signer)}")


class CertificateApproval(_SignerPlugin):
    handles = (("UPDATE", f"certificatesigningrequests.{_GROUP}/approval"),)

    def validate(self, write: Write[Signing]) -> None:
        self._require(write, "approve")


class CertificateSigning(_SignerPlugin):
    handles = (("UPDATE", f"certificatesigningrequests.{_GROUP}/status"),)

    def validate(self, write: Write[Signing]) -> None:
        if write.old and write.new.status != write.old.status:
            self._require(write, "sign")
