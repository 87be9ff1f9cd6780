"""What an arm needs of one thing: its points, the box round them, and the views that show it."""
