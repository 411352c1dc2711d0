"""The HTTP client's stories, told to both servers."""

import pytest

from kubeling.api.errors import Forbidden
from tests.client.connecting import tell, write_kubeconfig
from tests.client.test_http import *  # noqa: F403


@pytest.fixture
def kubeconfig(target):
    return target.kubeconfig


@pytest.mark.setup("api", only="reference")
def test_a_client_certificate_names_the_caller(target):
    cluster = {"server": target.server, "certificate-authority": "serving.crt"}
    user = {"client-certificate": "signing.crt", "client-key": "signing.key"}
    with pytest.raises(Forbidden, match='User "signing" cannot list'):
        tell(lambda client: client.list("pods"), write_kubeconfig(target.home, cluster, user))
