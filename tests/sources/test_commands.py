import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from unittest import mock

import h5py
import numpy as np
import pytest
from PIL import Image

from figbench.data import figtab_file
from figbench.publish.plots import gallery
from figbench.sources.contents import MOST_PICTURES
from figbench.sources.downloads import DOWNLOADS
from tests.support.datasets import folders, npz

CONTENT = bytes(range(256)) * 4000


@pytest.fixture
def server(monkeypatch):
    """Stands in for the publisher of cifar10."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(404 if self.path == "/missing" else 200)
            self.send_header("Content-Length", str(len(CONTENT)))
            self.end_headers()
            self.wfile.write(
                {"/cut": CONTENT[:99], "/other": CONTENT[::-1]}.get(self.path, CONTENT)
            )

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        server.url, server.asked = f"http://127.0.0.1:{server.server_port}", asked
        sha256 = hashlib.sha256(CONTENT).hexdigest()
        local = DOWNLOADS["cifar10"]._replace(url=f"{server.url}/set.tar.gz", sha256=sha256)
        monkeypatch.setitem(DOWNLOADS, "cifar10", local)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.shutdown()


def test_fetch_downloads_once_and_replaces_nothing_unasked(cli, server):
    path = Path("figbench-data/set.tar.gz")
    assert f"--workload cifar1 --data {path}" in cli("data", "fetch", "cifar10")
    assert "Already there" in cli("data", "fetch", "cifar10")
    assert (path.read_bytes(), server.asked) == (CONTENT, ["/set.tar.gz"])
    path.write_text("mine")
    cli("data", "fetch", "cifar10", status=2)
    cli("data", "fetch", "cifar10", "--force", "--url", f"{server.url}/other", status=3)
    assert path.read_text() == "mine"
    cli("data", "fetch", "cifar10", "--force", "--url", f"{server.url}/mirror")
    assert path.read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("path", "cause"), [("missing", "404"), ("cut", "stopped after 99"), ("other", "checksum")]
)
def test_a_bad_download_is_not_kept(cli, server, path, cause):
    cli("data", "fetch", "cifar10", "--url", f"{server.url}/{path}", status=3)
    assert cause in cli.err
    assert not [*Path("figbench-data").iterdir()]


def generated(cli, *options):
    cli("data", "generate", "--out", "set.h5", "--force", *options)
    with h5py.File("set.h5") as root:
        count = root["num_images"][()]
        assert len(root) == 3 * count + 3
        assert root["features"][()].tolist() == [*range(root["num_classes"][()])]
        return [
            np.array([root[f"{prefix}_{n}"][()] for n in range(count)])
            for prefix in ("img", "cls", "tab")
        ]


@pytest.mark.parametrize(
    ("task", "rule"),
    [
        ("count", lambda table: (table == 0).sum()),
        ("row", lambda table: any(len({*row}) == 1 for row in table)),
        ("diagonal", lambda table: any(len({*t.diagonal()}) == 1 for t in (table, table[::-1]))),
    ],
)
def test_generated_labels_follow_from_the_shapes_drawn(cli, inspect, task, rule):
    pictures, labels, tables = generated(cli, "--label", task, "--count", 520, "--side", 50)
    assert pictures.shape == (520, 50, 50, 3)
    assert labels.tolist() == [*map(rule, tables)]
    assert np.ptp(inspect("set.h5")["splits"]["train"]["class_counts"]) == 0
    # A triangle covers less of its cell than any quadrilateral does.
    ink = (pictures[:, 1:49, 1:49] != 255).any(axis=-1).reshape(-1, 3, 16, 3, 16).mean(axis=(2, 4))
    assert ink[tables == 0].mean() < 0.3 < 0.4 < ink[tables == 1].mean()


def test_generated_files_repeat_exactly_and_share_no_picture_with_others(cli):
    def pictures(*options):
        return {each.tobytes() for each in generated(cli, *options)[0]}

    first, content = pictures("--count", 30), Path("set.h5").read_bytes()
    assert pictures("--count", 30) == first
    assert Path("set.h5").read_bytes() == content
    assert not first & (pictures("--count", 30, "--seed", 1) | pictures("--count", 20))
    cli("data", "generate", "--out", "set.h5", status=2)


@pytest.fixture
def tiles(cli):
    def drawn(*options):
        with mock.patch.object(gallery, "draw", wraps=gallery.draw) as draw:
            cli("data", "preview", *options, "--force")
        assert Image.open("preview.png").format == "PNG"
        return draw.call_args.args[0]

    return drawn


def test_a_preview_puts_each_picture_under_its_own_class(tiles):
    shades = {"$dark$": 0, "light": 255}
    folders([np.full((900, 500), shade, np.uint8) for shade in shades.values()], shades)
    Path("set/light/broken.png").touch()
    assert {words: picture.max() for picture, words in tiles("set")} == shades


def test_a_preview_follows_each_picture_with_its_augmentations(cli, tiles, sample):
    shown = tiles(npz(*sample), "--workload", "cifar2", "--augment", "--sample", 1)
    (original, words), *others = shown
    assert any((original == picture).all() for picture in sample[0][sample[1] == int(words)])
    assert len({picture.tobytes() for picture, _ in shown}) == 6
    colours = {*map(bytes, original.reshape(-1, 3))}
    assert all({*map(bytes, picture.reshape(-1, 3))} <= colours for picture, _ in others)
    cli("data", "preview", "set.npz", "--workload", "cifar1", "--augment", status=2)
    cli("data", "preview", "set.npz", "--split", "test", "--force", status=2)


def test_a_preview_without_a_path_is_of_generated_pictures(tiles):
    assert [p.shape for p, _ in tiles("--workload", "figtab3", "--sample", 2)] == [(48, 48, 3)] * 2


def test_hdf5s_cache_holds_the_names_of_the_largest_file(cli):
    """Otherwise each picture costs as much as all the names. Their block grows by doubling."""
    with figtab_file.opened("set.h5", "w") as root:
        assert root.id.get_mdc_config().max_size > 2 * 3 * 16 * MOST_PICTURES
