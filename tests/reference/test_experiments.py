import subprocess
import sys
from pathlib import Path


def test_experiments_say_so_when_the_data_folder_is_absent(tmp_path):
    command = [sys.executable, "-m", "benchmarks.papers", tmp_path / "data", "--charts", tmp_path / "charts"]
    result = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, "")
    assert "no data folder" in result.stderr
    assert not (tmp_path / "charts").exists()
