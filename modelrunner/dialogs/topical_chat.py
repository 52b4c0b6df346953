"""Downloading Topical-Chat at a pinned commit."""

import hashlib
import http.client
import logging
import urllib.request
from pathlib import Path

from userfiles import InputError
from userfiles.source import MAX_FILE_BYTES
from userfiles.writing import replacing

log = logging.getLogger(__name__)

COMMIT = "7c939229cbcf6f55f6977b341a5a2f2fe982d53f"
URL = f"https://raw.githubusercontent.com/alexa/Topical-Chat/{COMMIT}"

# Paths in the repository, with their git blob ids.
FILES = {
    "TopicalChatASR/actual/test_freq_audio.json": "2b2fb8328c67df556da01d33a3453097f9e787aa",
    "TopicalChatASR/actual/test_rare_audio.json": "565ba42d0eab107288e9d109332458d494ce2674",
    "conversations/test_freq.json": "3731e2c97d09b97c1c818f684c00b6ad2dc9a3b9",
    "conversations/test_rare.json": "2bc6ab5811452a50570be2cf8c1bdf7b66318508",
    "conversations/valid_freq.json": "31ef8dedd366bd98552b12b2d8d423fc8a357801",
    "conversations/valid_rare.json": "9c9fed4696e94248b4c5c475cd3a4d6af9dd3bc5",
    "conversations/train.json": "b9d7bcbc71ce9a30dd681242c9b849edb3b54055",
}
SYNTHETIC_TRAINING_FILES = {
    f"TopicalChatASR/synthetic/train/train_wer_{rate}_seed_1.json": blob
    for rate, blob in [
        (0.1, "4a3f4181b643e2610f5cef0df4611b36045f8aa3"),
        (0.15, "b1aa988ff3e2fe12ff80f8842f73f0d9e9656cc3"),
        (0.2, "faf74aea13ee2ce1dc2068637863bc7c36e70d06"),
        (0.3, "710228e006d15745c4ab8ff0f6dc325c214a5bc2"),
    ]
}


def blob_id(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()


def fetch(folder: Path, files: dict[str, str] = FILES, url: str = URL) -> None:
    """Download the files that `folder` lacks or holds damaged."""
    targets = {path: folder / Path(path).name for path in files}
    wanted = [
        path
        for path, target in targets.items()
        if not target.exists() or blob_id(target.read_bytes()) != files[path]
    ]
    for number, path in enumerate(wanted):
        log.info("downloading %s", path)
        try:
            with urllib.request.urlopen(f"{url.rstrip('/')}/{path}", timeout=30) as response:
                data = response.read(MAX_FILE_BYTES)
        except (OSError, ValueError, http.client.HTTPException) as error:
            listing = "".join(f"\n  {URL}/{path}" for path in wanted[number:])
            raise InputError(
                f"the download failed ({error}). Save these files in {folder}:{listing}"
            ) from error
        if blob_id(data) != files[path]:
            raise InputError(f"{path} has the wrong checksum and was not saved")
        with replacing(targets[path]) as file:
            file.write(data)
