import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support import SHARED, cli
from tests.toy import train_toy_ladder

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


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    excused = item.get_closest_marker("shared") and not SHARED.is_dir()
    if report.skipped and os.environ.get("CI") and not excused:
        report.outcome = "failed"
    return report


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    """A work directory with the toy corpus's features, lang, models and graphs. Only read it."""
    folder = tmp_path_factory.mktemp("toy")
    train_toy_ladder(folder)
    return folder


@pytest.fixture(scope="session")
def digit_bench(tmp_path_factory):
    folder = tmp_path_factory.mktemp("digit_bench")
    sources = (SHARED / "data" / name for name in ("an4", "an4_words.ctm", "fsdd", "noise"))
    assert "this is the corpus of our published" in cli("make-digit-bench", *sources, folder)
    return folder
