"""What if: two policies or compilers compared, and other tiles than the heuristics pick."""
