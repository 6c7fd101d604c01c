"""What run.py's commands do, in a folder for each job. Students need read none of it."""
