"""Every module here has a Typer `app`, which the command line includes. Heavy imports go inside commands."""
