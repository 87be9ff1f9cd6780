"""`python -m scenekb`, which is how the local service is started."""

from scenekb.cli.main import main

if __name__ == "__main__":
    main()
