"""`phonotact export` and `phonotact import`."""

from pathlib import Path

from phonotact.cli.console import print_table, track
from phonotact.cli.options import open_services


def export(file: Path) -> None:
    """Write all references and collections to a new file."""
    from phonotact.services import backup

    print_table(["table", "rows"], backup.export(open_services(None).database, file, track).items())


def restore(file: Path) -> None:
    """Load an exported file into an empty database."""
    from phonotact.services import backup

    print_table(
        ["table", "rows"], backup.restore(open_services(None).database, file, track).items()
    )
