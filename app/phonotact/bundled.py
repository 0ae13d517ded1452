"""The data that comes with the package: inside it in a wheel, and outside it in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).parent


def _folder(name: str) -> Path:
    return next(root / name for root in (_PACKAGE, *_PACKAGE.parents[:2]) if (root / name).is_dir())


STARTER = _folder("starter") / "model"
EXAMPLES = _folder("starter") / "examples"
MIGRATIONS = _folder("migrations")
