"""The process in which a Python program runs. It needs Python 3.9 and the standard library, and nothing of ours."""
