"""Dictionary learning compared with SPAMS, whose lasso scores both on held-out patches."""

import numpy as np
import spams
from sklearn.feature_extraction.image import extract_patches_2d
from sklearn.preprocessing import normalize

from benchmarks import photos
from benchmarks.measuring import Report, create_parser, time_call
from inpaint_studio import learn_atoms
from inpaint_studio.core.arrays import Floats

ATOM_COUNT = 200
PENALTY = 0.12
PATCH_SIZE = 10  # pixels
TRAINING_PATCH_COUNT = 20_000
TEST_PATCH_COUNT = 3000
SPAMS_OPTIONS = {"lambda1": PENALTY, "numThreads": 1}  # SPAMS is slower with more threads


def learn_with_spams(signals: Floats) -> Floats:
    columns = np.asfortranarray(signals.T, np.float32)
    return spams.trainDL(
        columns, K=ATOM_COUNT, iter=80, batchsize=512, verbose=False, **SPAMS_OPTIONS
    ).T


def learn_with_inpaint_studio(signals: Floats) -> Floats:
    return learn_atoms(signals, n_atoms=ATOM_COUNT, penalty=PENALTY)


def compute_mean_objective(atoms: Floats, signals: Floats) -> float:
    columns = np.asfortranarray(normalize(np.float64(atoms)).T)
    codes = spams.lasso(np.asfortranarray(signals.T), columns, **SPAMS_OPTIONS).toarray()
    objective = np.square(signals.T - columns @ codes).sum() / 2 + PENALTY * abs(codes).sum()
    return float(objective) / len(signals)


def main() -> None:
    options = create_parser(__doc__).parse_args()
    measurements = {learn_with_spams: [], learn_with_inpaint_studio: []}
    for photo in photos.load_small_photos(options.photos)[:4]:
        patches = extract_patches_2d(
            photo.mean(axis=2),
            (PATCH_SIZE, PATCH_SIZE),
            max_patches=TRAINING_PATCH_COUNT + TEST_PATCH_COUNT,
            random_state=options.seed,
        ).reshape(-1, PATCH_SIZE**2)
        signals = normalize(patches - patches.mean(axis=1, keepdims=True))
        test_signals, training_signals = np.split(signals, [TEST_PATCH_COUNT])
        learn_with_inpaint_studio(test_signals)  # compiles the kernels
        for learner, rows in measurements.items():
            atoms, seconds = time_call(learner, training_signals)
            rows.append((compute_mean_objective(atoms, test_signals), seconds))
    spams_objective, spams_seconds = np.mean(measurements[learn_with_spams], axis=0)
    objective, seconds = np.mean(measurements[learn_with_inpaint_studio], axis=0)
    report = Report()
    report.print_header("Learner", "Objective", "Seconds")
    report.print_row("SPAMS", f"{spams_objective:.4f}", spams_seconds)
    report.print_row("Inpaint Studio", f"{objective:.4f}", seconds)
    report.check_minimum("Speed-up", spams_seconds / seconds, 4)
    report.check_maximum("Objective over SPAMS's", objective / spams_objective, 1.002)
    report.finish()


if __name__ == "__main__":
    main()
