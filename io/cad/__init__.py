"""CAD files. The modules named occ_* run in OpenCASCADE's own process, and import nothing else of PartSynth."""
