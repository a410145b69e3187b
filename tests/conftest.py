import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support import SHARED

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("shared") and not SHARED.is_dir():
            item.add_marker(pytest.mark.skip(reason="needs ../shared"))


@pytest.fixture(autouse=True)
def in_scratch_directory(tmp_path):
    """Tests name their files by relative paths, as users do."""
    before = Path.cwd()
    os.chdir(tmp_path)
    yield
    os.chdir(before)
