"""From markers and subtypes to genes, pathways and diseases."""
