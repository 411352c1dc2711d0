"""Defaults of the authentication.k8s.io group."""

from kubeling.api import authentication_v1 as authentication
from kubeling.rules.defaults.engine import defaults

defaults(authentication.TokenRequestSpec, expiration_seconds=3600)
