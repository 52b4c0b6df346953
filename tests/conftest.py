import pytest
from hypothesis import settings

from tests.support.installation import ROOT, Installation

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


def pytest_collection_modifyitems(items):
    for item in items:
        if "db" in item.fixturenames or "transactional_db" in item.fixturenames:
            item.add_marker(pytest.mark.database)


@pytest.fixture(scope="session")
def outside_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("Topical-Chat and the reference ratings are not at ../shared/data")
    return folder


@pytest.fixture
def site(tmp_path):
    with Installation(tmp_path / "site") as installation:
        yield installation
