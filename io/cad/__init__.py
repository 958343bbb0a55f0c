"""CAD files, read with OpenCASCADE."""
