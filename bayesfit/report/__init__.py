"""The report: every table and figure, and a page that shows them."""

from bayesfit.report.fit_report import write_report
from bayesfit.report.study_report import write_study_report

__all__ = ["write_report", "write_study_report"]
