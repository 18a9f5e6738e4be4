"""What every layer needs: reading and writing files, progress, and numbers in words."""
