"""Blocks such as titles, notes and tables, and how they become text, HTML or Markdown."""
