"""The code that checks and times a compiled problem, on this machine or from a bundle.

A bundle carries this folder and nothing else of the package, to a GPU host that may have an older
Python. So it runs on Python 3.12, needs only iree-base-runtime and what that installs, imports
only from itself, and is given its problems as JSON.
"""
