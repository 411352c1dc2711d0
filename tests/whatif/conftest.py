"""`ask` runs a command in this process, on files that it writes."""

import itertools
import json

import pytest
from click.testing import CliRunner

from kubeling.cli import main


class Asker:
    def __init__(self, folder):
        self.folder, self._serials = folder, itertools.count()

    def file(self, content, name=""):
        """Of text, bytes, an object or a list of objects."""
        path = self.folder / (name or f"{next(self._serials)}.yaml")
        path.parent.mkdir(exist_ok=True)
        content = {"apiVersion": "v1", "kind": "List", "items": content} if isinstance(content, list) else content
        content = json.dumps(content) if isinstance(content, dict) else content
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def run(self, words, *inputs):
        paths = [each if hasattr(each, "parent") else self.file(each) for each in inputs]
        arguments = [*words.split(), *(word for path in paths for word in ("-f", str(path)))]
        return CliRunner().invoke(main, arguments, catch_exceptions=False)

    def __call__(self, words, *inputs, status=0):
        done = self.run(f"{words} -o json", *inputs)
        assert done.exit_code == status, done.output
        return json.loads(done.stdout)

    def problems(self, words, *inputs):
        done = self.run(words, *inputs)
        assert (done.exit_code, done.stdout) == (2, "")
        return [line.removeprefix(f"kubeling: {self.folder}/") for line in done.stderr.splitlines()]


@pytest.fixture
def ask(tmp_path):
    return Asker(tmp_path)
