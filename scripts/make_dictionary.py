"""Learn the built-in dictionary from the freely licensed images that scikit-image ships."""

from pathlib import Path

import numpy as np
from skimage import color, data, transform

from inpaint_studio import Dictionary, learn_atoms, sparse_code
from inpaint_studio.core.learn.from_photo import normalize_patches, sample_intact_patches
from inpaint_studio.core.settings import LearnSettings

# Each is in the public domain or under CC0; resources/CREDITS.md credits the authors.
IMAGE_NAMES = ("camera", "chelsea", "rocket", "brick", "grass", "gravel", "clock")
OUTPUT_PATH = Path(__file__).parents[1] / "inpaint_studio" / "resources" / "builtin.atoms"
PATCHES_PER_VIEW = 2500
BATCH_COUNT = 1500


def main() -> None:
    settings = LearnSettings()
    rng = np.random.default_rng(0)
    samples = []
    for name in IMAGE_NAMES:
        image = getattr(data, name)()
        grey = color.rgb2gray(image) if image.ndim == 3 else image / 255
        for scale in (1, 0.5):
            scaled = transform.rescale(grey, scale, anti_aliasing=scale < 1)
            for view in (scaled, scaled.T, scaled[::-1], scaled.T[::-1]):
                samples.append(
                    sample_intact_patches(
                        view[..., None], None, None, settings.patch_size, PATCHES_PER_VIEW, rng
                    )
                )
    signals = normalize_patches(np.concatenate(samples))[:, 0]
    atoms = learn_atoms(
        signals, n_atoms=settings.n_atoms, penalty=settings.penalty, iterations=BATCH_COUNT
    )
    # Sorted by descending usage, because a smaller dictionary is initialized from the first atoms.
    usage = abs(sparse_code(signals[::10], atoms, penalty=settings.penalty)).sum(axis=0)
    Dictionary(atoms[np.argsort(-usage)]).save(OUTPUT_PATH)


if __name__ == "__main__":
    main()
