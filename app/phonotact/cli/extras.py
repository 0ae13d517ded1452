"""The libraries that only training and evaluation need."""

from importlib.util import find_spec

from phonotact.errors import PhonotactError


def require_train_extra() -> None:
    """Before the work, so that a long run cannot end for want of one."""
    if not all(map(find_spec, ("matplotlib", "scipy", "sklearn"))):
        raise PhonotactError("this command needs the extra: pip install 'phonotact[train]'")


def require_teach_extra() -> None:
    if not all(map(find_spec, ("jax", "optax", "onnxruntime", "sklearn"))):
        raise PhonotactError("this command needs the extra: pip install 'phonotact[teach]'")
