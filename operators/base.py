"""What all operators share: errors in plain words, in the panel and to a calling script."""

import sys
from collections.abc import Callable
from typing import Any

from ..addon import activity
from ..addon.screens import redraw_sidebars
from ..addon.settings import settings_in
from ..core.errors import PartSynthError, importing

_REMEDY = f"Install the PartSynth zip for your system that ends in py{sys.version_info.major}{sys.version_info.minor}."


class Reporting:
    """Subclasses write `run`, and may say in `missing` why they cannot. An error's topic is the module's name."""

    report: Any
    poll_message_set: Any

    @staticmethod
    def missing(context: Any, settings: Any) -> str:
        return ""

    @classmethod
    def poll(cls, context: Any) -> bool:
        if reason := cls.missing(context, settings_in(context)):
            cls.poll_message_set(reason)
        return not reason

    def run(self, context: Any, settings: Any) -> None:
        raise NotImplementedError

    def execute(self, context: Any) -> Any:
        return self.reporting(context, self.run)

    def reporting(self, context: Any, action: Callable[[Any, Any], None]) -> Any:
        activity.errors.clear()
        try:
            with importing("A library of PartSynth", _REMEDY):
                action(context, settings_in(context))
        except (PartSynthError, OSError) as error:
            activity.errors[type(self).__module__.rpartition(".")[2]] = str(error)
            self.report({"ERROR"}, str(error))  # which makes a scripted call raise
            return {"CANCELLED"}
        finally:
            redraw_sidebars()
        return {"FINISHED"}


def needs_home_scene(context: Any, settings: Any) -> str:
    if context.scene != settings.id_data:
        return "Go back from the built scene first"
    return "" if context.mode == "OBJECT" else "Switch to Object Mode first"
