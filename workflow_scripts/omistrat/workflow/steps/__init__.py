"""One thin module per rule: read the given files, call the library, write files."""
