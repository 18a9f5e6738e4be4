"""Lines, other tools' notations, files and command lines, read into problems and settings."""
