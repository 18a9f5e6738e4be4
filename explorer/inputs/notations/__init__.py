"""Other tools' ways of writing a problem."""
