"""The HTML report, as Chromium draws it."""

import os
import shutil
import signal
import subprocess
import sys

import pytest

from tools.managed_dump import ManagedCluster, large, shop

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
MARKUP = "</script><img src=x onerror=document.title='ran'><!--"


def hostile():
    cluster = ManagedCluster()
    cluster.deployment("web", cluster.pool("small", 1))
    cluster.items[-1]["metadata"]["name"] = MARKUP
    return cluster.as_list()


def drawn(ask, words, dump):
    page = ask.file(ask.run(f"simulate -o html {words}", dump).stdout, "report.html")
    options = ["--headless", "--no-sandbox", "--disable-background-networking", f"--user-data-dir={ask.folder}/profile"]
    done = subprocess.run([CHROMIUM, *options, "--dump-dom", page.as_uri()], capture_output=True, text=True, check=True)
    return done.stdout


def test_no_name_can_end_the_data_in_the_page(ask):
    page = ask.run("simulate -o html", hostile()).stdout
    assert (page.count("</script>"), "<img" in page, "img src=x" in page) == (2, False, True)


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_the_page_draws_nodes_timelines_and_names_as_text(ask):
    dump = shop().as_list()
    dump["items"] += hostile()["items"][-1:]
    dump["items"][-1]["spec"]["nodeName"] = "general-5"
    del dump["items"][-1]["metadata"]["ownerReferences"]
    body = drawn(ask, "--drain general-0 --drain general-3", dump).partition("<header>")[2]
    assert (body.count('class="node ready"'), body.count('class="node cordoned"')) == (4, 2)
    assert body.count("<svg") == 3
    assert "StatefulSet shop/db has 2 of 3 ready" in body
    assert ("&lt;/script&gt;&lt;img" in body, "<img" in body) == (True, False)


@pytest.mark.skipif(sys.platform == "win32", reason="needs job control")
def test_a_long_page_comes_whole_through_a_pipe_although_the_command_is_suspended(ask):
    command = [sys.executable, "-u", "-m", "kubeling", "simulate", "-f", ask.file(large(30).as_list()), "-o", "html"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, bufsize=0) as child:
        child.stdout.read(1)  # It is now in the middle of a write that the pipe cannot hold.
        child.send_signal(signal.SIGSTOP)
        os.waitpid(child.pid, os.WUNTRACED)
        child.send_signal(signal.SIGCONT)
        assert child.stdout.readall().rstrip().endswith(b"</html>")
