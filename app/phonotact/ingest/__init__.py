"""From requests, files and folders to decoded channels. Nothing below knows the format."""
