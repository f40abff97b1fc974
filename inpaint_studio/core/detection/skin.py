"""Recognizing the colours of skin, on which a dark spot is likelier to be a mole than a defect."""

import numpy as np

from inpaint_studio.core.arrays import Floats, Mask

# Chai and Ngan's (1999) limits on the chroma of skin, centred on 0, in levels of 255.
BLUE_CHROMA_LIMITS = (-51, -1)
RED_CHROMA_LIMITS = (10, 45)  # their lower limit of 5 would include any warm grey
BLUE_CHROMA_WEIGHTS = np.array([-0.169, -0.331, 0.5])
RED_CHROMA_WEIGHTS = np.array([0.5, -0.419, -0.081])


def is_skin_colour(colours: Floats) -> Mask:
    """Whether each of (..., 3) RGB `colours`, from 0 to 255, may be that of skin."""
    blue = colours @ BLUE_CHROMA_WEIGHTS
    red = colours @ RED_CHROMA_WEIGHTS
    return np.asarray(
        (blue == blue.clip(*BLUE_CHROMA_LIMITS)) & (red == red.clip(*RED_CHROMA_LIMITS))
    )
