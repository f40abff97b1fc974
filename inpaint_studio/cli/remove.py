"""Repair photos, or folders of them."""

import argparse
import json
from collections import Counter
from contextlib import suppress
from pathlib import Path

from inpaint_studio.cli.options import add_settings, get_explicit_options
from inpaint_studio.cli.terminal import print_error, print_message, run_with_progress_bar
from inpaint_studio.core.errors import InputError
from inpaint_studio.core.events import Event
from inpaint_studio.files.disk import FileError, format_path
from inpaint_studio.workflows.batch import Batch
from inpaint_studio.workflows.known_overlays import is_saved_overlay
from inpaint_studio.workflows.recipe import FORMAT_LABEL as RECIPE_LABEL
from inpaint_studio.workflows.recipe import SHARED_OVERLAY, Recipe
from inpaint_studio.workflows.report import (
    REPORT_LABEL,
    PhotoReport,
    format_uncertain_count,
    report_skipped,
    write_report,
)
from inpaint_studio.workflows.tasks import BatchPlan, create_plan
from inpaint_studio.workflows.workers import DEFAULT_MEMORY_BUDGET_BYTES, JobFinished

GROUP_TITLES = {"detect": "detecting", "fill": "filling", "learn": "learning", "files": "files"}
BYTES_PER_GIGABYTE = 2**30
MAX_MEMORY_GIGABYTES = 2**20


def add_options(parser: argparse.ArgumentParser) -> None:
    add_argument = parser.add_argument
    parser.usage = (
        "%(prog)s PHOTO... [--mask FILE | --region FILE | --overlay FILE | --detect TARGET] "
        "[options]"
    )
    add_argument("photos", nargs="+", metavar="PHOTO", help="A photo or a folder.")
    add_argument(
        "-o", "--output", metavar="PATH", help="A file or a folder. (default: NAME-restored.EXT)"
    )
    add_argument("-r", "--recursive", action="store_true", help="Also search subfolders.")
    add_argument("--overwrite", action="store_true", help="Replace existing files, originals too.")
    add_argument("--dry-run", action="store_true", help="Detect the damage, but write no photo.")
    add_argument("--save-masks", type=Path, metavar="FOLDER", help="Save each photo's mask there.")
    add_argument(
        "--save-overlay", type=Path, metavar="FILE", help="Save the shared overlay as a PNG."
    )
    add_argument("--report", type=Path, metavar="FILE", help="Write a JSON row for each file.")
    add_argument(
        "--recipe", type=Path, metavar="FILE", help="Take the settings from a saved recipe."
    )
    add_argument("--save-recipe", type=Path, metavar="FILE", help="Save the settings as a recipe.")
    add_argument("--workers", type=int, default=0, metavar="N", help="Cores to use. (default: all)")
    add_argument(
        "--memory",
        type=float,
        default=DEFAULT_MEMORY_BUDGET_BYTES / BYTES_PER_GIGABYTE,
        metavar="GB",
        help="The memory budget for open photos. (default: %(default)g)",
    )
    for name, group in Recipe().get_groups().items():
        add_settings(parser, GROUP_TITLES[name], type(group))


def run_command(options: argparse.Namespace) -> int:
    recipe = _build_recipe(options)
    if options.workers < 0 or not 0 < options.memory < MAX_MEMORY_GIGABYTES:
        raise InputError("--workers and --memory must be positive")
    plan = create_plan(
        options.photos,
        options.output,
        recipe,
        options.recursive,
        options.save_masks,
        options.save_overlay,
    )
    _check_overlay_output(options, recipe, plan)
    _check_json_outputs(options, recipe, plan)
    if options.save_recipe:
        recipe.save(options.save_recipe)
    batch = Batch(
        recipe,
        options.overwrite,
        options.dry_run,
        options.save_masks,
        options.workers,
        int(options.memory * BYTES_PER_GIGABYTE),
        overwrite_option_name="--overwrite",
        overlay_output_path=options.save_overlay,
    )
    rows: dict[int, PhotoReport] = {}

    skipped_rows = report_skipped(plan.skipped)
    for row in skipped_rows:
        print_message(f"{format_path(row.source)}: skipped. {' '.join(row.notes)}")

    def handle_event(event: Event) -> None:
        if isinstance(event, JobFinished):
            rows[event.index] = event.result
            _print_row(event.result, batch)

    try:
        run_with_progress_bar(batch.run_steps(plan), "Repairing", handle_event)
    finally:
        report_rows = [rows[index] for index in sorted(rows)] + skipped_rows
        if options.report:
            write_report(options.report, report_rows)
    counts = Counter(row.status for row in report_rows)
    if len(report_rows) > 1:
        print_message(
            ", ".join(f"{count} {status.replace('-', ' ')}" for status, count in counts.items())
        )
    return bool(counts["failed"])


def _build_recipe(options: argparse.Namespace) -> Recipe:
    values = get_explicit_options(options, Recipe().to_flat_dict())
    flags = {"mask": "--mask", "region": "--region", "overlay": "--overlay", "target": "--detect"}
    given_flags = [flag for name, flag in flags.items() if values.get(name)]
    if len(given_flags) > 1:
        raise InputError(f"give either {given_flags[0]} or {given_flags[1]}, not both")
    if given_flags:  # it replaces the recipe's choice among them
        values = {"mask": "", "region": "", "overlay": ""} | values
    recipe = (Recipe.load(options.recipe) if options.recipe else Recipe()).apply_values(values)
    for path in recipe.files.get_paths().values():
        if not Path(path).exists():
            raise FileError(path, "no such file or directory")
    return recipe


def _check_overlay_output(options: argparse.Namespace, recipe: Recipe, plan: BatchPlan) -> None:
    path: Path | None = options.save_overlay
    if not path:
        return
    if recipe.files.overlay != SHARED_OVERLAY:
        raise InputError(f"--save-overlay needs --overlay {SHARED_OVERLAY}")
    if path.suffix.lower() != ".png":
        raise FileError(path, "--save-overlay writes a PNG, so its name must end in .png")
    job_paths = [other for task in plan.tasks for other in (task.source, *task.targets)]
    job_paths += map(Path, recipe.files.get_paths().values())
    if path.resolve() in {other.resolve() for other in job_paths}:
        raise FileError(path, "this job already uses it, so --save-overlay needs another path")
    if path.exists() and not options.overwrite and not is_saved_overlay(path):
        raise FileError(path, "--save-overlay did not write it, and only --overwrite replaces it")


def _check_json_outputs(options: argparse.Namespace, recipe: Recipe, plan: BatchPlan) -> None:
    """Refuse a `--report` or `--save-recipe` path that would replace another kind of file."""
    job_paths = list(map(Path, recipe.files.get_paths().values()))
    job_paths += [path for task in plan.tasks for path in (task.source, *task.targets)]
    outputs: tuple[tuple[str, Path | None, str, list[Path]], ...] = (
        ("--report", options.report, REPORT_LABEL, [options.recipe, options.save_recipe]),
        ("--save-recipe", options.save_recipe, RECIPE_LABEL, []),
    )
    for flag, path, label, recipe_paths in outputs:
        if not path:
            continue
        if path.resolve() in {other.resolve() for other in job_paths + recipe_paths if other}:
            raise FileError(path, f"this job already uses it, so {flag} needs another path")
        if path.exists() and not options.overwrite and not _is_empty_or_labelled(path, label):
            raise FileError(path, f"{flag} did not write it, and only --overwrite replaces it")


def _is_empty_or_labelled(path: Path, label: str) -> bool:
    """Whether `path` is empty, or is JSON whose "format" is `label`."""
    with suppress(OSError, ValueError, AttributeError):
        if path.is_file():
            return not path.stat().st_size or json.loads(path.read_bytes()).get("format") == label
    return False


def _print_row(row: PhotoReport, batch: Batch) -> None:
    if row.error:
        print_error(row.error)
        return
    sentences = [f"{format_path(row.source)}:", _describe_status(row, batch)]
    if row.doubtful:
        sentences.append(format_uncertain_count(row.doubtful))
    print_message(" ".join([*sentences, *row.notes]))


def _describe_status(row: PhotoReport, batch: Batch) -> str:
    output = format_path(row.output or "")
    conditional = "would be " if batch.dry_run else ""
    if row.status == "up-to-date":
        return f"already done, in {output}."
    if row.status != "nothing-found":
        return f"{row.damaged_pixels} pixels {conditional}repaired, in {output}."
    cause = "the mask is empty" if batch.recipe.files.selection_path else "nothing found"
    return f"{cause}; {conditional}copied to {output}." if output else f"{cause}; left alone."
