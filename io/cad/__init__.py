"""CAD files. The modules named occ_* run in a separate process, and import nothing else of PartSynth."""
