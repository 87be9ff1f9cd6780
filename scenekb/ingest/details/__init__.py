"""What closer looks have found: parts, small objects, and what each phrase came to."""
