"""Someone else's file does not reach the network or write beside itself. The only server is the test's own."""

import json
import os
import subprocess
import sys
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import rasterio.shutil

from landscapes import checked, refusal, slipmap, write_vector
from slipmap import check, load_study


@pytest.fixture
def server(land):
    """Its address, and the requests that it has had."""
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=land.folder)) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}", requests
        running.shutdown()


def virtual(path, land, source):
    rasterio.shutil.copy(land.dem, path, driver="VRT")
    text = path.read_text()
    start, stop = text.index("<SourceFilename"), text.index("</SourceFilename>")
    path.write_text(f'{text[:start]}<SourceFilename relativeToVRT="1">{source}{text[stop:]}')
    return path


def service(path, address):
    path.write_text(f"<GDAL_WMTS><GetCapabilitiesUrl>{address}/capabilities</GetCapabilitiesUrl></GDAL_WMTS>")
    return path


def zipped(path):
    with zipfile.ZipFile(path.with_suffix(".zip"), "w") as archive:
        archive.write(path, path.name)
    return f"/vsizip/{path.with_suffix('.zip')}/{path.name}"


def with_mask(folder, land, address):
    service(folder / "a.tif.msk", address)
    (folder / "a.tif").write_bytes(land.dem.read_bytes())
    return folder / "a.tif"


RASTERS = {
    "a VRT named .tif": lambda folder, land, at: virtual(folder / "a.tif", land, f"/vsicurl/{at}/dem.tif"),
    "a plain address": lambda folder, land, at: virtual(folder / "a.vrt", land, f"{at}/dem.tif"),
    "through another VRT": lambda folder, land, at: virtual(
        folder / "a.vrt", land, virtual(folder / "b.tif", land, f"/vsicurl/{at}/dem.tif").name
    ),
    "a service named .tif": lambda folder, land, at: service(folder / "a.tif", at),
    "a service behind a VRT": lambda folder, land, at: virtual(
        folder / "a.vrt", land, service(folder / "b.tif", at).name
    ),
    "through a zip": lambda folder, land, at: virtual(
        folder / "a.tif", land, zipped(virtual(folder / "b.vrt", land, f'NETCDF:"{at}/rain.nc":z'))
    ),
    "a service as its mask": with_mask,
}


@pytest.mark.parametrize("form", RASTERS)
def test_a_raster_asks_no_server(form, land, server, tmp_path):
    address, requests = server
    assert refusal(dem=RASTERS[form](tmp_path, land, address)) and requests == []


def test_a_local_vrt_is_read_and_the_network_can_be_allowed(land, server, tmp_path, monkeypatch):
    address, requests = server
    checked(dem=virtual(tmp_path / "local.vrt", land, land.dem))
    (tmp_path / "copy.tif").write_bytes(land.dem.read_bytes())
    checked(dem=virtual(tmp_path / "zipped.vrt", land, zipped(tmp_path / "copy.tif")))
    remote = virtual(tmp_path / "a.vrt", land, f"{address}/dem.tif")
    assert "SLIPMAP_ALLOW_NETWORK=1" in refusal(dem=remote)
    monkeypatch.setenv("SLIPMAP_ALLOW_NETWORK", "1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    assert slipmap_in_another_process("check", remote).returncode == 0 and requests


def slipmap_in_another_process(*arguments):
    """GDAL holds the interpreter while it waits, so the test's server could not answer in this one."""
    return subprocess.run([sys.executable, "-m", "slipmap", *arguments], capture_output=True, timeout=120)


def test_a_vector_file_asks_no_server(land, server, tmp_path):
    address, requests = server
    crs = {"type": "link", "properties": {"href": f"{address}/crs", "type": "proj4"}}
    contents = {
        "a.geojson": f'<OGRVRTDataSource><OGRVRTLayer name="a"><SrcDataSource>{address}/slides.gpkg</SrcDataSource>'
        "</OGRVRTLayer></OGRVRTDataSource>",
        "b.gml": f"<OGRWFSDataSource><URL>{address}/wfs</URL></OGRWFSDataSource>",
        "c.geojson": json.dumps({"type": "FeatureCollection", "features": [], "crs": crs}),
    }
    for name, text in contents.items():
        (tmp_path / name).write_text(text)
        assert "does not go to the network" in refusal(dem=land.dem, inventory=tmp_path / name)
    assert requests == []


@pytest.mark.parametrize("share", ["//host/share/dem.tif", r"\\host\share\*.tif", r"\\?\UNC\host\share\a.gpkg#b"])
def test_a_share_in_a_received_study_is_never_touched(share, tmp_path, monkeypatch):
    touched, stat, scandir = [], os.stat, os.scandir
    for name, real in (("stat", stat), ("lstat", os.lstat), ("scandir", scandir)):
        monkeypatch.setattr(
            os, name, partial(lambda real, path, **more: touched.append(str(path)) or real(path, **more), real)
        )
    (tmp_path / "study.toml").write_text(f"dem = '{share}'")
    study = load_study(tmp_path / "study.toml").with_changes(seed=1, dem={"units": "m"})
    assert [one.code for one in check(study).diagnostics] == ["unasked-network"]
    assert slipmap("map", tmp_path / "study.toml", "--out", tmp_path / "out").exit_code == 2
    assert touched and not any("host" in Path(path).parts for path in touched)


def test_a_gml_file_gets_no_gfs_beside_it(land, tmp_path):
    write_vector(tmp_path / "slides.gml", land.points, options={"driver": "GML"}).with_suffix(".xsd").unlink()
    assert checked(dem=land.dem, inventory=tmp_path / "slides.gml")[0]["landslides"]["used"] == 200
    assert [path.name for path in tmp_path.iterdir()] == ["slides.gml"]
