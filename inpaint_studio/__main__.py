"""The entry point. A subcommand or an option runs the command line, and all else the window."""

import sys

COMMANDS = ("remove", "learn", "wavelet")


def main() -> int:
    arguments = sys.argv[1:]
    if arguments and (arguments[0] in COMMANDS or arguments[0].startswith("-")):
        from inpaint_studio.cli.main import run_command_line

        return run_command_line(arguments)
    from inpaint_studio.gui.application import run_application

    return run_application(arguments)


if __name__ == "__main__":
    sys.exit(main())
