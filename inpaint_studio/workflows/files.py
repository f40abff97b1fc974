"""The public function on photo files."""

import os
from collections.abc import Iterable, Sequence

from inpaint_studio.core.events import run_to_completion
from inpaint_studio.core.settings import Area, Effort, Method, Solver, Target
from inpaint_studio.files.disk import PathLike
from inpaint_studio.workflows.batch import Batch
from inpaint_studio.workflows.recipe import OutputFormat, Recipe
from inpaint_studio.workflows.report import PhotoReport, report_skipped
from inpaint_studio.workflows.tasks import create_plan


def restore(
    photos: PathLike | Iterable[PathLike],
    output: PathLike | None = None,
    *,
    recipe: Recipe | None = None,
    recursive: bool = False,
    overwrite: bool = False,
    target: Target | None = None,
    sensitivity: float | None = None,
    area: Area | None = None,
    colour: str | None = None,
    tolerance: int | None = None,
    method: Method | None = None,
    effort: Effort | None = None,
    texture: float | None = None,
    lasso_penalty: float | None = None,
    known_weight: float | None = None,
    seed: int | None = None,
    patch_size: int | None = None,
    n_atoms: int | None = None,
    iterations: int | None = None,
    batch_size: int | None = None,
    penalty: float | None = None,
    forgetting: float | None = None,
    per_channel: bool | None = None,
    solver: Solver | None = None,
    mask: PathLike | None = None,
    region: PathLike | None = None,
    overlay: PathLike | None = None,
    invert_mask: bool | None = None,
    exclude: PathLike | None = None,
    dictionary: PathLike | None = None,
    format: OutputFormat | None = None,
    strip_location: bool | None = None,
) -> list[PhotoReport]:
    """Repair photo files, as `inpaint-studio remove` does.

    A setting that is None takes its value from `recipe`.

    Parameters
    ----------
    photos : path-like or iterable of path-like
        Photo files, or directories of them.
    output : path-like, optional
        A directory, or a file for one photo. By default, each output is written beside its photo.
    recipe : Recipe, optional
        The settings. By default, `Recipe()`.
    recursive : bool
        Also search the subdirectories of each directory.
    overwrite : bool
        Replace existing files, originals too.
    target, sensitivity, area, colour, tolerance : optional
        The detection settings, as for `detect_mask`.
    method, effort, texture, lasso_penalty, known_weight, seed : optional
        The fill settings, as for `inpaint`.
    patch_size, n_atoms, iterations, batch_size, penalty, forgetting, per_channel, solver : optional
        The learning settings, as for `learn_dictionary`.
    mask, region, overlay, invert_mask, exclude, dictionary, format, strip_location : optional
        The file settings, which docs/settings.md describes.

    Returns
    -------
    list of PhotoReport
        A row for each file, including those that failed or were skipped.
    """
    recipe = (recipe or Recipe()).apply_arguments(locals())
    inputs = [photos] if isinstance(photos, str | os.PathLike) else list(photos)
    if not isinstance(
        photos, Sequence
    ):  # a glob or a set has no stable order for numbering outputs
        inputs.sort(key=str)
    if not inputs:
        return []
    plan = create_plan(inputs, output, recipe, recursive)
    rows = run_to_completion(Batch(recipe, overwrite).run_steps(plan))
    return rows + report_skipped(plan.skipped)
