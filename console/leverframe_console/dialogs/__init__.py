"""Screens over the board. Each gives back an answer, and changes nothing by itself."""
