"""Views of records, for the terminal and as HTML. They lay out and word; they decide nothing."""
