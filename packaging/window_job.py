"""Repair the sample in the installed program's window, and save the result to `sys.argv[1]`."""

import sys
import time

from PIL import Image

from inpaint_studio.gui.application import create_application
from inpaint_studio.gui.editor.inspector import PanelId
from inpaint_studio.gui.main_window import MainWindow
from inpaint_studio.resources import RESOURCE_DIRECTORY

application = create_application()
window = MainWindow()
window.show()
controller = window.controller
for start_job in (
    lambda: controller.open_paths([RESOURCE_DIRECTORY / "sample.jpg"]),
    controller.editor.remove_button.click,
):
    start_job()
    while controller.editor.runner.is_busy:
        application.processEvents()
        time.sleep(0.01)
for panel_id in PanelId:
    controller.editor.inspector.show_panel(panel_id)
controller.help_window.show_guide()  # raises if the package lacks its file
Image.fromarray(controller.session.document.image).save(sys.argv[1])
