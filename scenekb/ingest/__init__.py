"""The worker: turns keyframes and commands into changes to a map."""
