"""The report: every table and figure, and a page that shows them."""

from bayesfit.report.study import write_study_report
from bayesfit.report.writing import write_report

__all__ = ["write_report", "write_study_report"]
