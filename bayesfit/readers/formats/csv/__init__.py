"""Plain CSV, as people type it or save it from a spreadsheet."""
