"""Dialogs, distortions and models. Nothing here needs Django."""
