"""Plans and reports: one `model`, with folders for building it, judging it, wording it and writing its formats."""
