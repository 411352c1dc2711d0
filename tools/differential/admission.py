"""Switches off, on the reference, the admission plugins that kubeling lacks."""

import re
import subprocess

from kubeling.apiserver.admission import PLUGINS
from tools import reference


def matching_flags() -> dict[str, str]:
    reference.install()
    usage = subprocess.check_output([reference.BIN / "kube-apiserver", "--help"], text=True)
    [defaults] = set(re.findall(r"in addition to default enabled ones \(([^)]*)\)", usage))
    lacking = sorted(set(defaults.split(", ")) - {plugin.__name__ for plugin in PLUGINS})
    return {"apiserver": f"--disable-admission-plugins={','.join(lacking)}"}
