"""The HTML of the pages, of the report and of `explain --html`."""
