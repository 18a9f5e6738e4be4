"""The port against the compiler, and before against after."""
