import functools
import http.server
import threading

import pytest

from modelrunner.dialogs.topical_chat import FILES, blob_id, fetch
from userfiles import InputError

HELLO = {"hello.json": "ce013625030ba8dba906f756967f9e9ca394464a"}  # from git hash-object


@pytest.fixture
def mirror(tmp_path):
    (tmp_path / "hello.json").write_text("hello\n")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_file_is_downloaded_once(mirror, tmp_path):
    fetch(tmp_path / "out", HELLO, mirror)
    (tmp_path / "hello.json").unlink()
    fetch(tmp_path / "out", HELLO, mirror)
    assert (tmp_path / "out" / "hello.json").read_text() == "hello\n"


def test_a_file_with_the_wrong_checksum_is_not_kept(mirror, tmp_path):
    with pytest.raises(InputError, match="checksum"):
        fetch(tmp_path / "out", {"hello.json": "0" * 40}, mirror)
    assert not (tmp_path / "out").exists()


def test_a_failed_download_says_which_files_to_put_where(mirror, site):
    message = site.run("fetch_data", "--url", mirror, "--out", "here", fails=True)
    assert "Save these files in here" in message
    assert all(path in message for path in FILES)


def test_the_checksums_are_those_of_the_real_files(outside_data):
    known = {path.rpartition("/")[2]: blob for path, blob in FILES.items()}
    for path in (outside_data / "topical-chat").glob("*.json"):
        assert blob_id(path.read_bytes()) == known[path.name]
