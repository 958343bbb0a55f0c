"""The settings of the camera's sensor and its flaws, and of a depth camera."""

from dataclasses import dataclass

from .kinds import FRACTION, Choice, Counts, Flag, Number, Range, Span
from .schema import setting

BITS = (8, 10, 12, 14, 16)
MOSAICS = ("rggb", "bggr", "grbg", "gbrg")
_BLUR = Span(Number(0, 50, "px"))


@dataclass(frozen=True)
class SensorSettings:
    """Camera effects. Each is drawn at random for each view, more often from the low end of its range."""

    enabled: bool = setting(True, Flag(), "Add camera effects. Off: only the automatic exposure is applied.")
    exposure_ev: Range = setting((-0.7, 0.9), Span(Number(-4, 4, "stops")), "Offset from the automatic exposure.")
    defocus_px: Range = setting(
        (0.0, 3.0), _BLUR, "Depth of field: the blur's width at infinity. The subject is sharp."
    )
    motion_px: Range = setting((0.0, 3.0), _BLUR, "Length of the motion blur.")
    blur_px: Range = setting((0.0, 0.9), _BLUR, "Standard deviation of the Gaussian blur.")
    vignette: Range = setting((0.0, 0.4), Span(Number(0, 0.95)), "Fraction of the light lost in the corners.")
    white_balance: float = setting(0.12, Number(0, 2, "stops"), "Largest error of the red and blue gains.")
    noise: Range = setting(
        (0.002, 0.015), Span(Number(0, 0.2)), "Shot noise: its standard deviation at mid-grey; white is 1."
    )
    read_noise: Range = setting(
        (0.0002, 0.002), Span(Number(0, 0.1)), "Read noise: its standard deviation in the dark."
    )
    contrast: Range = setting((0.0, 0.7), Span(FRACTION), "Strength of the S-shaped tone curve.")
    saturation: Range = setting((0.8, 1.25), Span(Number(0, 3)), "Colour saturation. 1 changes nothing.")
    sharpen: Range = setting((0.0, 1.2), Span(Number(0, 5)), "Strength of the unsharp mask.")
    jpeg_share: float = setting(0.3, FRACTION, "Fraction of the images that get JPEG artefacts.")
    jpeg_quality: Counts = setting((50, 95), Span(Number(1, 100, whole=True)), "JPEG quality of those images.")
    monochrome: float = setting(0.15, FRACTION, "Fraction of the images that are grey, in three equal channels.")
    channels: str = setting(
        "rgb", Choice(("rgb", "mono", "bayer")), "What images hold: colour, one grey channel, or the raw Bayer mosaic."
    )
    bits: int = setting(8, Number(8, 16, whole=True), "8, 10, 12, 14 or 16 a channel. Over 8 needs files.picture: png.")
    mosaic: str | None = setting(
        None,
        Choice(MOSAICS),
        "The Bayer filter's first two rows. Colour images are interpolated from it. Unset: none, or rggb for bayer.",
        advanced=True,
    )
    linear: bool = setting(
        False, Flag(), "Values are proportional to the light and clip at white. Off: sRGB's curve.", advanced=True
    )
    shutter: float = setting(
        0.03, FRACTION, "On a belt: the fraction of a frame's travel that blurs the parts, unless motion_px is set."
    )


@dataclass(frozen=True)
class DepthSensorSettings:
    """A second depth map, as a structured-light camera would measure it."""

    enabled: bool = setting(False, Flag(), "Write a simulated depth map to HDF5 and BOP, beside the exact one.")
    baseline_m: float | None = setting(
        None,
        Number(1e-5, 10, "m"),
        "From the lens to the projector, on its right. Unset: 7.5% of the subject's distance.",
        example=0.075,
    )
    noise_px: float = setting(
        0.1, Number(0, 5, "px"), "Standard deviation of the disparity. The depth error grows with distance squared."
    )
    step_px: float = setting(0.125, Number(0, 2, "px"), "The disparity's quantisation.")
    grazing_deg: float = setting(78.0, Number(20, 90, "degrees"), "Surfaces that are tilted further give no depth.")
    shiny_loss: float = setting(0.7, FRACTION, "Fraction of polished metal that gives no depth.")
