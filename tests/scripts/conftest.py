"""The packages of this build. Tests that use them share one xdist group, so they are made once."""
import os
import shutil

import pytest

from harness import BUILD, CENSUS, ROOT, run


@pytest.fixture(scope="session")
def packages(tmp_path_factory):
    if not shutil.which("dpkg-deb"):
        pytest.skip("packages are built on Debian")
    folder, version = tmp_path_factory.mktemp("with space"), run(CENSUS, "--version").stdout.split()[1]
    quick = {"XZ_OPT": "-0", "DPKG_DEB_COMPRESSOR_LEVEL": "0"}
    run(ROOT / "scripts" / "package", BUILD, folder, env=os.environ | quick, umask=0o077)
    return {"archive": folder / f"census-{version}-linux-x86_64.tar.xz", "deb": folder / f"census_{version}_amd64.deb"}
