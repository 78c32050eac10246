"""The experiments of the thesis and the IM paper, rerun: `python -m benchmarks.papers DATA_FOLDER`."""
