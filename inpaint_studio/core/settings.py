"""Every setting, declared once. Forms, command-line options and saved files derive from these."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Any, Literal, get_args

from inpaint_studio.core.errors import InputError

Effort = Literal["quick", "balanced", "best"]
Method = Literal["refined", "lasso", "beta-process"]
Solver = Literal["coordinate", "landweber"]
Target = Literal["text", "scratches", "sensor-dust", "colour"]
Area = Literal[
    "anywhere", "upper", "lower", "upper-left", "upper-right", "lower-left", "lower-right"
]

PATCH_SIZE_LIMITS = (4, 24)
MAX_ATOM_COUNT = 2048


@dataclass(frozen=True)
class Setting:
    """The declaration of one setting. `limits` are inclusive."""

    name: str
    default: Any
    help: str
    limits: tuple[float, float] | None
    choices: tuple[str, ...]

    @property
    def label(self) -> str:
        return self.name.removeprefix("n_").replace("_", " ").capitalize()

    def validate_value(self, value: Any) -> Any:
        """Return `value` as the setting's built-in type, or raise `InputError`."""
        value_type = type(self.default)
        if self.limits:
            low, high = self.limits
            is_number = not isinstance(value, bool) and isinstance(value, Real)
            if is_number and low <= value <= high and (value_type is float or value % 1 == 0):
                return value_type(value)
            noun = "a whole number" if value_type is int else "a number"
            expected = f"{noun} from {low} to {high}"
        elif value_type is str and not self.choices:
            if isinstance(value, str) and "\0" not in value:
                return value
            expected = "text"
        else:
            options = self.choices or (True, False)
            if value in options:
                return value_type(value)
            expected = f"one of {', '.join(map(str, options))}"
        raise InputError(f"{self.name} must be {expected}, not {value!r}")


def declare_setting(
    default: Any, help: str, limits: tuple[float, float] | None = None, choices: Any = None
) -> Any:
    metadata = {"help": help, "limits": limits, "choices": get_args(choices)}
    return field(default=default, metadata=metadata)


@dataclass(frozen=True)
class Settings:
    """Base class of a group of settings, which are validated on construction."""

    @classmethod
    def list_settings(cls) -> Iterator[Setting]:
        return (Setting(entry.name, entry.default, **entry.metadata) for entry in fields(cls))

    def __post_init__(self) -> None:
        for setting in self.list_settings():
            object.__setattr__(
                self, setting.name, setting.validate_value(getattr(self, setting.name))
            )


@dataclass(frozen=True)
class LearnSettings(Settings):
    patch_size: int = declare_setting(12, "The side of an atom, in pixels.", PATCH_SIZE_LIMITS)
    n_atoms: int = declare_setting(200, "How many atoms the dictionary has.", (1, MAX_ATOM_COUNT))
    iterations: int = declare_setting(
        0, "How many mini-batches to learn from. 0 suits the number to the job.", (0, 100_000)
    )
    batch_size: int = declare_setting(512, "How many patches a mini-batch has.", (1, 16_384))
    penalty: float = declare_setting(
        0.15, "A higher penalty makes a patch use fewer atoms.", (0.0, 10.0)
    )
    forgetting: float = declare_setting(
        5.0, "How fast early mini-batches are forgotten. 0 keeps them all.", (0.0, 50.0)
    )
    per_channel: bool = declare_setting(False, "Learn a dictionary for each colour channel.")
    solver: Solver = declare_setting(
        "coordinate", "The lasso solver. Landweber's iteration is much slower.", choices=Solver
    )


@dataclass(frozen=True)
class FillSettings(Settings):
    effort: Effort = declare_setting(
        "balanced", "More effort gives a more exact fill.", choices=Effort
    )
    texture: float = declare_setting(
        1.0, "How much texture the fill takes from the photo. 0 is smoothest.", (0.0, 1.0)
    )
    method: Method = declare_setting(
        "refined",
        "Refined is the accurate method, lasso the textbook one, beta-process a Bayesian one.",
        choices=Method,
    )
    lasso_penalty: float = declare_setting(
        0.02, "Lasso method: a higher penalty rebuilds a patch from fewer atoms.", (0.0, 10.0)
    )
    known_weight: float = declare_setting(
        100.0, "Lasso method: the votes that a known pixel has for its own value.", (0.0, 1e6)
    )
    seed: int = declare_setting(0, "The same seed gives the same result.", (0, 2**31 - 1))


@dataclass(frozen=True)
class DetectSettings(Settings):
    target: Target = declare_setting(
        "text",
        "What to find: text, scratches and dust, sensor dust, or a colour.",
        choices=Target,
    )
    sensitivity: float = declare_setting(
        0.5, "Higher finds fainter damage, and errs more.", (0.0, 1.0)
    )
    area: Area = declare_setting(
        "anywhere", "The half or quarter of the photo that counts.", choices=Area
    )
    colour: str = declare_setting("#ff00ff", "The colour to find, as #rrggbb.")
    tolerance: int = declare_setting(
        24, "How far from that colour, of 255, a pixel may be.", (0, 255)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not re.fullmatch("#[0-9a-fA-F]{6}", self.colour):
            raise InputError(f"colour must be written like #ff8000, not {self.colour!r}")
