"""Writing a config from the files in a folder, for `omistrat init --from`."""
