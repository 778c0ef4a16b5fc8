"""The validated, frozen description of a study, its presets, its blocks and their cost."""
