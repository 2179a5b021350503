import shutil

import pytest

from tests.frozen import SAMPLES
from tests.host.conftest import torklet  # noqa: F401


@pytest.fixture
def samples(tmp_path):
    """A copy that a test may change."""
    return shutil.copytree(SAMPLES, tmp_path / "samples")
