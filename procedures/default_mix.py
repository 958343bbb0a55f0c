"""The mix of procedures for a recipe that states none."""


def default_mix(flat_fraction: float, with_assembly: bool) -> dict[str, float]:
    """Led by floating parts on HDRIs, with more drops the more classes are flat: those train best lying down."""
    shift = round(10 * flat_fraction)
    mix = {"room_drop": 20.0 + shift, "room_float": 10.0, "hdri_drop": 10.0 + shift, "hdri_float": 45.0 - shift}
    return {**mix, "assembly": 15.0} if with_assembly else mix
