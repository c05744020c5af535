"""The graphics stages: the state in which their waves start, and what their exports become."""
