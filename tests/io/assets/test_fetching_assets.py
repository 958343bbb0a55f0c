"""`partsynth assets`, against a server on this machine that answers as the two websites' API documents say."""

import hashlib
import io
import json
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pytest
from PIL import Image
from support import run

from partsynth import cli
from partsynth.io.assets.library import find_assets
from partsynth.recipe.text import parse_recipe, read_yaml

HDR = b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 4 +X 4\n" + bytes([128, 128, 128, 129]) * 16


def archive(name, cut=None):
    picture, packed = io.BytesIO(), io.BytesIO()
    Image.fromarray(np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)).save(picture, "JPEG")
    with zipfile.ZipFile(packed, "w") as file:
        file.writestr(name, picture.getvalue()[:cut])
        file.writestr("Other_Roughness.jpg", b"unused")
    return packed.getvalue()


class Websites(BaseHTTPRequestHandler):
    def do_GET(self):
        server, address = self.server, urlsplit(self.path)
        query = {key: value for key, (value,) in parse_qs(address.query).items()}
        server.requests.append((address.path, query, self.headers))
        kind, _, name = address.path[1:].partition("/")
        if server.busy:
            server.busy -= 1
            self.answer(b"", 429, {"Retry-After": "0"})
        elif kind == "full_json":
            page = list(server.textures)[int(query["offset"]) :][: min(int(query["limit"]), 2)]
            self.answer(json.dumps({"foundAssets": [self.texture(name) for name in page]}).encode())
        elif kind == "assets":
            listed = {"shed": {"download_count": 1}, "hall": {"download_count": 9}, "../up": {"download_count": 99}}
            self.answer(json.dumps(listed if query == {"type": "hdris", "categories": "indoor"} else {}).encode())
        elif kind == "files":
            file = {"url": f"{server.url}/get/{name}", "size": len(HDR), "md5": hashlib.md5(HDR).hexdigest()}
            self.answer(json.dumps({"hdri": {"2k": {"hdr": file}}}).encode())
        else:
            content = server.textures.get(name, server.hdri)
            start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if server.ranges else 0
            self.answer(content[start:], 206 if start else 200, cut=server.cut)

    def texture(self, name):
        file = {
            "attribute": "2K-JPG",
            "downloadLink": f"{self.server.url}/get/{name}",
            "size": len(self.server.textures[name]),
        }
        return {
            "assetId": name,
            "downloadFolders": {"default": {"downloadFiletypeCategories": {"zip": {"downloads": [file]}}}},
        }

    def answer(self, content, status=200, headers=(), cut=None):
        self.send_response(status)
        for header in {"Content-Length": len(content), **dict(headers)}.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(content[:cut])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Websites) as server:
        server.url, server.requests, server.busy, server.cut = f"http://127.0.0.1:{server.server_port}", [], 0, None
        server.textures = {f"Wood{number}": archive(f"Wood{number}_2K-JPG_Color.jpg") for number in range(5)}
        server.hdri, server.ranges = HDR, True
        server.arguments = [
            "assets",
            "-o",
            str(tmp_path / "cc0"),
            "--ambientcg-api",
            server.url,
            "--polyhaven-api",
            server.url,
        ]
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def files(folder):
    return sorted(path.name for path in folder.rglob("[!.]*") if path.is_file())


def test_all_pages_are_fetched_once_and_a_recipe_can_use_them(server, tmp_path):
    server.busy = 2
    result = run(*server.arguments)
    assert result.returncode == 0 and "Poly Haven" in result.stdout, result.stderr
    assets = find_assets(parse_recipe(read_yaml(f"source: x\n{result.stdout.splitlines()[-1]}", ""), tmp_path))
    assert (len(assets.textures), [file.path.name for file in assets.hdris]) == (5, ["hall_2k.hdr", "shed_2k.hdr"])
    assert all(headers["User-Agent"].startswith("PartSynth/") for _, _, headers in server.requests)
    server.requests.clear()
    assert run(*server.arguments).returncode == 0
    assert {path for path, _, _ in server.requests} == {"/full_json", "/assets"}


@pytest.mark.parametrize("ranges", [True, False])
def test_a_broken_download_carries_on(server, tmp_path, ranges):
    server.cut, server.ranges = 50, ranges
    arguments = [*server.arguments, "--textures=1", "--hdris=1"]
    assert run(*arguments).returncode == 1 and files(tmp_path) == []
    server.cut = None
    assert run(*arguments).returncode == 0 and server.requests[-1][2]["Range"] == "bytes=50-"
    assert (tmp_path / "cc0/hdris/hall_2k.hdr").read_bytes() == HDR


def test_wrong_files_are_named_and_nothing_is_written_elsewhere(server, tmp_path):
    server.hdri = HDR[:-1] + b"x"
    server.textures = {"Escape": archive("../../out_Color.jpg"), "Cut": archive("Cut_Color.jpg", 900), "Text": b"hello"}
    result = run(*server.arguments, "--hdris=1")
    assert result.returncode == 1 and files(tmp_path) == ["Escape_2K_Color.jpg"]
    assert all(
        words in result.stderr for words in ("checksum", "damaged archive", "Cut_2K_Color.jpg:", "3 files failed")
    )


def test_inside_blender_it_needs_online_access(server, blender, capsys):
    assert not blender.app.online_access
    assert cli.main(server.arguments) == 2 and not server.requests
    assert "online access" in capsys.readouterr().err
