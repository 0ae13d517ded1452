"""`phonotact export` and `phonotact import`."""

from pathlib import Path

from app.cli.console import print_table, track
from app.cli.options import open_services


def export(file: Path) -> None:
    """Write all references and collections to a new file."""
    from app.services import backup

    print_table(["table", "rows"], backup.export(open_services(None).database, file, track).items())


def restore(file: Path) -> None:
    """Load an exported file into an empty database."""
    from app.services import backup

    print_table(
        ["table", "rows"], backup.restore(open_services(None).database, file, track).items()
    )
