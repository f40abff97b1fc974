"""The command line's subcommands, and how their errors reach the user."""

import argparse
import sys
from importlib.metadata import version

from inpaint_studio.cli import learn, remove, wavelet
from inpaint_studio.cli.terminal import print_error
from inpaint_studio.files.error_log import report_error

INTERRUPTED_EXIT_STATUS = 130  # 128 + SIGINT, as shells report it


def create_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "inpaint-studio",
        usage="%(prog)s [PHOTO | PROJECT | FOLDER]\n       %(prog)s COMMAND ...",
        description="Remove text, date stamps, scratches and dust from photos. "
        "Without a command, the window opens.",
    )
    parser.add_argument("--version", action="version", version=version("inpaint-studio"))
    commands = parser.add_subparsers(title="commands", prog=parser.prog, metavar="", required=True)
    for name, module in {"remove": remove, "learn": learn, "wavelet": wavelet}.items():
        summary = module.__doc__
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        command.set_defaults(run=module.run_command)
        module.add_options(command)
    return parser


def run_command_line(arguments: list[str]) -> int:
    if hasattr(sys.stdout, "reconfigure"):  # escape file names that stdout cannot encode
        sys.stdout.reconfigure(errors="backslashreplace")
    options = create_parser().parse_args(arguments)
    try:
        return int(options.run(options))
    except BrokenPipeError:  # the reader of stdout, such as `head`, has exited
        return 1
    except Exception as error:
        print_error(report_error(error))
        return 1
    except KeyboardInterrupt:
        print_error("interrupted")
        return INTERRUPTED_EXIT_STATUS
