import pytest
from operations_support import copied, month
from support import register


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """Version 1 of `loans` is the champion, and version 2 was passed over."""
    folder = tmp_path_factory.mktemp("trained")
    register(folder, month(0, 1_000))
    register(folder, month(0, 1_000), models="tree", promote="never")
    return folder


@pytest.fixture
def home(trained, here):
    return copied(trained, here)
