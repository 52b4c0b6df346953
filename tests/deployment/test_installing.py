import os
import re
import shutil
import stat
import subprocess
import sys
import zipfile

import pytest
import requests

from modelrunner.dialogs.reading import SAMPLE
from tests.support.installation import ROOT, Installation, free_port, snippet_records, wait_for_port
from tests.support.rater import Rater, by_text


def documented_nginx(folder, port, upstream, prefix):
    """The server block of the manual, with this test's ports and files."""
    block = re.search(r"```nginx\n(.*?)```", (ROOT / "docs" / "deployment.md").read_text(), re.S)[1]
    for documented, ours in {
        "listen 443": f"listen 127.0.0.1:{port}",
        "127.0.0.1:8000": f"127.0.0.1:{upstream}",
        "/etc/ssl/misheard": str(folder),
        "/var/log/nginx": str(folder),
        "location / ": f"location {prefix}/ ",
    }.items():
        assert documented in block
        block = block.replace(documented, ours)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    scratch = "".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
    process = f"daemon off; master_process off; pid {folder}/pid;"
    return f"{process} events {{}} http {{ {scratch} {block} }}"


@pytest.mark.parametrize("prefix", ["", "/lab/rate"])
def test_behind_nginx_with_tls(tmp_path, prefix):
    port = free_port()
    public = f"https://localhost:{port}{prefix}"
    certificate = (
        "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key.pem -out cert.pem"
    )
    names = ["-addext", "subjectAltName=DNS:localhost"]
    subprocess.run(["openssl", *certificate.split(), *names], cwd=tmp_path, capture_output=True)
    with Installation(tmp_path / "site", MISHEARD_URL=public) as site:
        link = site.add_study(snippet_records(2), "ana=all")["ana"]
        password = site.admin_password()
        assert "no issues" in site.run("check", "--deploy", "--fail-level", "WARNING")
        site.serve()
        (tmp_path / "conf").write_text(documented_nginx(tmp_path, port, site.port, prefix))
        program = shutil.which("nginx") or "/usr/sbin/nginx"
        nginx = subprocess.Popen([program, "-e", "stderr", "-c", tmp_path / "conf"])
        try:
            wait_for_port(port, nginx)
            browser = requests.Session()
            browser.trust_env, browser.verify = False, str(tmp_path / "cert.pem")
            browser.headers["Origin"] = origin = f"https://localhost:{port}"

            def send(page, **fields):
                hidden = re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page.text)
                return browser.post(page.url, dict(hidden) | fields)

            page = browser.get(origin + re.search(r'href="(\S+)">Start', browser.get(link).text)[1])
            for address in re.findall(r'(?:href|src)="(?!data:)([^"]+)"', page.text):
                assert address.startswith(f"{prefix}/")
                assert browser.get(origin + address).ok
            assert "Snippet 2 of 2" in send(page, r1q1=1, r2q1=2, r3q1=3, r4q1=4).text
            signed_in = send(browser.get(f"{public}/admin/"), username="admin", password=password)
            assert (signed_in.url, "1 of 2" in signed_in.text) == (f"{public}/admin/", True)
            assert {(c.secure, c.path) for c in browser.cookies} == {(True, f"{prefix}/")}
        finally:
            nginx.terminate()
            nginx.wait()
    logs = (tmp_path / "misheard.log").read_text() + site.log.read_text()
    assert "/static/" in logs
    assert link.split("/")[-2] not in logs


def test_the_wheel_serves_and_reports_without_torch(site, tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "installed")
    for name in ("torch", "transformers"):
        (tmp_path / "installed" / f"{name}.py").write_text(
            f"raise ModuleNotFoundError(name={name!r})"
        )
    site.program = [sys.executable, "-c", "from annotate.cli import main; main()"]
    site.environment["PYTHONPATH"] = str(tmp_path / "installed")
    link = site.add_study(snippet_records(2), "ana=all")["ana"]
    site.serve()
    Rater(link).open().rate(by_text).request("/static/rate.js").request("/static/report.css")
    assert "data:image/svg" in site.run("report", "study", "--format", "html")
    assert len(site.ratings()) == 8
    with zipfile.ZipFile(ROOT / "tests" / "released" / "d735c6a.zip") as release:
        release.extractall(tmp_path / "release")
    site.run("import_study", tmp_path / "release" / "pilot")
    assert "example/1" in site.run("report", "pilot")  # it describes models without loading one
    sample = tmp_path / "installed" / SAMPLE.relative_to(ROOT)
    message = site.run("generate", sample, "--model", "a=b", "--out", "x", fails=True)
    assert ".[models]" in message


def test_the_data_folder_is_private_and_its_secret_generated(site, tmp_path):
    other = Installation(tmp_path / "other")
    for each in (site, other):
        each.add_study(snippet_records(1))
    home = site.folder / "home"
    for path in (home, home / "secret_key", home / "misheard.sqlite3"):
        assert not stat.S_IMODE(os.stat(path).st_mode) & 0o077
    assert (home / "secret_key").read_text() != (other.folder / "home" / "secret_key").read_text()
