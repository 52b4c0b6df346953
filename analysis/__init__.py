"""A ratings table in, results out. Start at `analysis.report.build_report`."""

__version__ = "0.3.0"
