"""Scenes of a station: one fixed camera over one fixture, tote or belt."""
