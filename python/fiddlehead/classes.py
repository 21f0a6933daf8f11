"""What a model knows of each of its classes."""

from dataclasses import dataclass

SYMMETRY_DEGREES = {"none": 360, "round": 0}
CLASS_COLUMNS = ["examples", "sizes", "symmetry", "mirror", "threshold", "held out", "precision", "recall"]


@dataclass(frozen=True, kw_only=True)
class HeldOut:
    """How a class fared at the default threshold on images that were kept out of training."""

    objects: int
    precision: float
    recall: float


@dataclass(frozen=True, kw_only=True)
class ClassInfo:
    """What a model knows of one class."""

    name: str
    examples: int
    sizes: tuple[float, float]
    """The 2nd and 98th percentiles of the training sizes."""
    min_size: float
    """The smallest size searched by default."""
    min_score: float
    """The default threshold."""
    aspect: float = 1.0
    """The typical width over height."""
    symmetry: int = 360
    """The smallest turn in degrees that leaves the object alike: 360, 180, 90, 60, or 0 for a round one."""
    oriented: bool = True
    """False where the labels gave no angles to learn from, so that detected angles mean nothing."""
    mirror: bool = False
    """Whether mirror images are found and reported."""
    held_out: HeldOut | None = None
    advice: tuple[str, ...] = ()
    """What training noticed, and the likely causes of poor held-out figures."""

    def cells(self) -> list[object]:
        """One value for each of `CLASS_COLUMNS`."""
        symmetry = {degrees: word for word, degrees in SYMMETRY_DEGREES.items()}.get(self.symmetry, f"{self.symmetry}°")
        held_out = self.held_out
        return [
            self.examples,
            f"{self.sizes[0]:.0f}–{self.sizes[1]:.0f} px",
            symmetry if self.oriented else "no angles",
            "yes" if self.mirror else "no",
            f"{self.min_score:.3f}",
            *([held_out.objects, f"{held_out.precision:.3f}", f"{held_out.recall:.3f}"] if held_out else ["-"] * 3),
        ]
