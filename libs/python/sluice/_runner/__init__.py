"""The script-runner's own side in Python: the warm interpreter, and the process of one attempt."""
