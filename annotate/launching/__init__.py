"""Taking a study from its file, STUDY.toml, to annotators' links."""
