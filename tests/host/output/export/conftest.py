import pytest

pytest.register_assert_rewrite("export.sample", "export.readers", "export.decoders")
from export.sample import record_sample  # noqa: E402


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """census in a folder that has the profile of sample.py's program."""
    return record_sample(tmp_path_factory.mktemp("sample"))
