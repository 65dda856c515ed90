"""Run the command line as `python -m streamunits`."""

from streamunits.cli import main

if __name__ == "__main__":
    main()
