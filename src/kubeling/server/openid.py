"""What lets another party verify a service account's token: OpenID discovery and the public key."""

from kubeling.api.codec import encode
from kubeling.apiserver.access.tokens import ISSUER
from kubeling.apiserver.pipeline import ApiServer
from kubeling.server.exchange import Answer

_KEYS = "openid/v1/jwks"


def answer(api: ApiServer, path: str, address: str) -> Answer | None:
    """None for any other path."""
    if path == _KEYS:
        return Answer(encode({"keys": [api.tokens.key.public_jwk]}), content_type="application/jwk-set+json")
    if path != ".well-known/openid-configuration":
        return None
    configuration = {
        "issuer": ISSUER,
        "jwks_uri": f"https://{address}/{_KEYS}",
        "response_types_supported": ["id_token"],
        "subject_types_supported": ["public"],
        "id_token_signing_alg_values_supported": [api.tokens.key.public_jwk["alg"]],
    }
    return Answer(encode(configuration))
