"""Where a robot can go: free space, floors, places, doorways and rooms."""
