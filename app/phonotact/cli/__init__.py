"""The command line. Commands import what is heavy themselves, so that `--help` is quick."""
