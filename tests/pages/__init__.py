"""The pages and the static report."""
