"""What the preview and the dialogs say. A page is a function from a width to rows of text."""
