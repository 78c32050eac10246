import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data_folder():
    """The folder of public data sets, which is not part of the project."""
    folder = Path(os.environ.get("FPSTORE_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("no public data sets: set FPSTORE_DATA to their folder")
    return folder
