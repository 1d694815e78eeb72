"""The jobs that come with dcluster."""

from pathlib import Path


def shipped_jobs() -> dict[str, Path]:
    """The shipped job files by name. They are inside an installed package, and beside it in a checkout."""
    package = Path(__file__).parents[2]
    folder = package / "jobs" if (package / "jobs").is_dir() else package.parent / "jobs"
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}
