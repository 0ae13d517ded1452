"""Model folders: `.npz` files and a JSON manifest. Nothing in them is executed."""
