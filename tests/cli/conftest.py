import shutil
from pathlib import Path

import pytest


@pytest.fixture
def captured(tmp_path, no_verus):
    """A copy of a program and its capture, on a machine without Verus."""
    for name in ("clamp.rs", "clamp.rs.vcot"):
        shutil.copy(Path(__file__).parents[2] / "fixtures" / name, tmp_path)
    return tmp_path / "clamp.rs"
