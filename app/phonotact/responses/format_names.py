"""The names and extensions of the files that `documents` writes. This is quick to import."""

from typing import Literal

DocumentFormat = Literal["srt", "vtt", "txt", "json", "eaf", "textgrid", "labels"]

EXTENSIONS: dict[DocumentFormat, str] = {
    "srt": ".srt",
    "vtt": ".vtt",
    "labels": ".labels.txt",  # Audacity offers to import only `.txt`
    "txt": ".txt",
    "json": ".json",
    "eaf": ".eaf",
    "textgrid": ".TextGrid",
}


def format_of(file_name: str) -> DocumentFormat | None:
    """That which its extension stands for."""
    name = file_name.lower() + ".txt" * file_name.lower().endswith(".labels")
    return next((key for key, ending in EXTENSIONS.items() if name.endswith(ending.lower())), None)
