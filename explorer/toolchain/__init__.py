"""The real compiler and runtime, always in a child process."""
