"""The macros' logic. It gets `portable`, a copy of PartSynth's core/portable, when it is packaged."""
