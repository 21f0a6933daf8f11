"""Pictures and pages that show results."""

from fiddlehead.report.drawing import draw_detections
from fiddlehead.report.page import write_report
from fiddlehead.report.sheets import contact_sheet, fern_sheet

__all__ = ["contact_sheet", "draw_detections", "fern_sheet", "write_report"]
