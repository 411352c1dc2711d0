"""The HTML report, as Chromium draws it."""

import shutil
import subprocess

import pytest

from tools.managed_dump import ManagedCluster, shop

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
