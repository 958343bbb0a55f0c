"""Runs in Blender's window, started by check.py: clicks through the sidebar, and takes screenshots."""

import json
import os
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import bpy

Steps = Iterator[float]
blender: Any = bpy
activity: Any = sys.modules["bl_ext.user_default.partsynth.addon.activity"]
window = blender.context.window_manager.windows[0]


def viewport() -> Any:
    return next(area for area in window.screen.areas if area.type == "VIEW_3D")


def sidebar() -> Any:
    return next(region for region in viewport().regions if region.type == "UI")


def settings() -> Any:
    return blender.data.scenes["Scene"].partsynth


def say(text: str) -> None:
    print(f"clicks: {text}", flush=True)


def until(condition: Callable[[], object], seconds: float = 240) -> Steps:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline or activity.errors:
            yield from screenshot("failure")
            raise AssertionError(activity.errors or "timed out")
        yield 0.2


def under_pointer() -> str:
    """The operator call or the property's path of the button under the pointer. Blender tells no button's place."""
    with blender.context.temp_override(window=window, area=viewport(), region=sidebar()):
        for copy in (blender.ops.ui.copy_python_command_button, blender.ops.ui.copy_data_path_button):
            if copy.poll():
                copy()
                return blender.context.window_manager.clipboard
    return ""


def click(wanted: str, across: float) -> Steps:
    """Move down the sidebar, `across` of the way from its left edge, and click the button that matches."""
    region = sidebar()
    x = region.x + int(across * region.width)
    window.event_simulate("MOUSEMOVE", "NOTHING", x=region.x - 50, y=region.y + 50)
    yield 0.5  # or the button that was last under the pointer would still answer
    for y in range(region.y + region.height - 10, region.y, -9):
        window.event_simulate("MOUSEMOVE", "NOTHING", x=x, y=y)
        yield 0.01
        if wanted in under_pointer():
            yield from press(x, y - 1)
            return
    yield from screenshot("failure")
    raise AssertionError(f"no button for {wanted}")


def press(x: int, y: int) -> Steps:
    for kind, value in (("MOUSEMOVE", "NOTHING"), ("LEFTMOUSE", "PRESS"), ("LEFTMOUSE", "RELEASE")):
        window.event_simulate(kind, value, x=x, y=y)
        yield 0.15


def scroll(wheel: str) -> Steps:
    region = sidebar()
    for kind, value in (("MOUSEMOVE", "NOTHING"), *[(wheel, "PRESS")] * 8):
        window.event_simulate(kind, value, x=region.x + 4, y=region.y + region.height // 2)
        yield 0.15


def screenshot(name: str) -> Steps:
    from PIL import ImageGrab  # Blender's screenshots are black under Xvfb

    window.event_simulate("MOUSEMOVE", "NOTHING", x=viewport().x + 200, y=viewport().y + 60)
    viewport().tag_redraw()
    yield 2.0
    area, screen = viewport(), ImageGrab.grab()
    top = screen.height - area.y - area.height
    screen.crop((area.x, top, area.x + area.width, top + area.height)).save(Path(sys.argv[-1], f"{name}.png"))


def open_the_tab() -> Steps:
    blender.data.objects["Cube"].hide_set(True)
    with blender.context.temp_override(window=window, area=viewport()):
        blender.ops.screen.screen_full_area()
    yield 1.0
    viewport().spaces.active.show_region_ui = True
    yield 1.0
    sidebar().active_panel_category = "PartSynth"
    yield from screenshot("empty")


def import_and_choose() -> Steps:
    yield from click("partsynth.import_parts", 0.25)
    windows = blender.context.window_manager.windows
    yield from until(lambda: len(windows) > 1)
    yield 1.0
    browser = windows[-1].screen.areas[0]
    browser.spaces.active.params.directory, browser.spaces.active.params.filename = os.getcwd().encode(), "demo.step"
    yield 1.0
    with blender.context.temp_override(window=windows[-1], area=browser):
        blender.ops.file.execute()
    yield from until(lambda: settings().rows)
    yield 1.0
    names = [row.name for row in settings().rows]
    yield from click(f"rows[{names.index('manhole-box')}].is_target", 0.12)
    settings().search = "plate"
    yield from click(f"rows[{names.index('geometric-plate')}].is_target", 0.12)
    settings().search = ""
    assert json.loads(settings().class_names) == ["manhole-box", "geometric-plate"]
    with blender.context.temp_override(window=window):
        blender.ops.ed.undo()
        assert json.loads(settings().class_names) == ["manhole-box"]
        blender.ops.ed.redo()
    settings().search, settings().active_row = "", names.index("manhole-box")
    say("imported, ticked two classes, undid and redid")
    yield from screenshot("parts")


def build_scenes() -> Steps:
    settings().use_camera__width = settings().use_camera__height = True
    settings().camera__width, settings().camera__height = 400, 300
    yield from click("procedure='room_float'", 0.8)
    yield from until(lambda: window.scene.partsynth.home)
    first = window.scene.name
    yield 3.0
    yield from click("turn=1", 0.45)
    yield from until(lambda: window.scene.name != first)
    yield 3.0
    yield from click("preview=True", 0.72)
    yield from until(lambda: activity.sample.picture and not activity.sample.running)
    yield 12.0
    say(f"built '{first}', then '{window.scene.name}' with a preview")
    yield from screenshot("built_scene")
    yield from click("partsynth.close_scene", 0.2)
    assert [scene.name for scene in blender.data.scenes] == ["Scene"]


def generate_cancel_and_resume() -> Steps:
    settings().images, settings().views_per_scene, settings().render__quality = 24, 2, "draft"
    yield from click("partsynth.estimate", 0.5)
    yield from until(lambda: activity.estimate.work.result)
    say(f"estimated: {activity.estimate.work.result['text']}")
    yield from screenshot("estimate")
    yield from click("partsynth.generate", 0.3)
    yield from until(lambda: activity.dataset.work.done >= 3)
    yield from screenshot("generating")
    yield from click("partsynth.cancel", 0.76)
    description = Path(settings().last_output, "dataset.json")
    assert not activity.dataset.running and not json.loads(description.read_bytes())["complete"]
    say(f"cancelled after {activity.dataset.work.done} images")
    yield from click("partsynth.resume", 0.7)
    yield from until(lambda: activity.dataset.work.result)
    assert json.loads(description.read_bytes())["counts"]["images"] == 24
    assert description.with_name("report").joinpath("index.html").exists() and not activity.dataset.work.error
    say("resumed to the end, with a report")
    yield from screenshot("done")
    yield from scroll("WHEELDOWNMOUSE")
    yield from click("partsynth.show_picture", 0.5)
    enlarged = blender.context.window_manager.windows[-1]
    assert tuple(enlarged.screen.areas[0].spaces.active.image.size) == (400, 300)
    with blender.context.temp_override(window=enlarged):
        blender.ops.wm.window_close()
    yield from scroll("WHEELUPMOUSE")


def show_an_error_and_the_settings() -> Steps:
    settings().assets__hdris = "/no/such/folder"
    yield from click("partsynth.generate", 0.3)
    while not activity.errors:
        yield 0.2
    yield from screenshot("error")
    yield from click("partsynth.dismiss", 0.3)
    for panel in (
        blender.types.PARTSYNTH_PT_parts,
        blender.types.PARTSYNTH_PT_procedures,
        blender.types.PARTSYNTH_PT_generate,
    ):
        blender.utils.unregister_class(panel)
    yield 1.0
    region = sidebar()
    yield from press(region.x + 80, region.y + region.height - 14)
    yield from press(region.x + 80, region.y + region.height - 126)  # the Camera group
    yield from screenshot("settings")
    for down in (126, 266, 206):  # close it, and open two of the realism groups
        yield from press(region.x + 110, region.y + region.height - down)
    yield from screenshot("realism")


def time_the_redraw() -> Steps:
    rows = sys.modules["bl_ext.user_default.partsynth.addon.part_rows"]
    rows.clear(settings())
    for number in range(5000):
        item = blender.data.objects.new(f"part {number}", None)
        rows.add(settings(), [item], (0.1, 0.2, 0.3), name=item.name, kind="part", instances=1)
    for search in ("", "part 4"):
        settings().search = search
        yield 1.0
        spent = []
        for _ in range(15):
            PANEL_SECONDS.clear()
            sidebar().tag_redraw()
            yield from until(lambda: PANEL_SECONDS)
            spent.append(sum(PANEL_SECONDS))
        say(f"the panels draw in {1000 * sorted(spent)[7]:.1f} ms with 5,000 parts, searching for '{search}'")


PANEL_SECONDS: list[float] = []


def timed(draw: Any) -> Any:
    def wrapper(panel: Any, *arguments: Any) -> None:
        start = time.perf_counter()
        draw(panel, *arguments)
        PANEL_SECONDS.append(time.perf_counter() - start)

    return wrapper


def everything() -> Steps:
    yield from open_the_tab()
    yield from import_and_choose()
    yield from build_scenes()
    yield from generate_cancel_and_resume()
    for name in ("parts", "procedures", "generate"):
        panel = getattr(blender.types, f"PARTSYNTH_PT_{name}")
        panel.fill = timed(panel.fill)
    yield from time_the_redraw()
    with blender.context.temp_override(window=window, area=viewport(), region=viewport().regions[-1]):
        blender.ops.wm.drop_import_file("INVOKE_DEFAULT", directory=os.getcwd() + os.sep, files=[{"name": "demo.step"}])
    yield from until(lambda: len(settings().rows) < 5000, 20)
    say("imported a dropped file")
    settings().search, settings().rows[2].is_target = "", True
    yield from show_an_error_and_the_settings()


def advance(steps: Steps) -> float:
    try:
        return next(steps)
    except StopIteration:
        status = 0
    except Exception:
        traceback.print_exc()
        status = 1
    activity.shut_down()
    sys.stderr.flush()
    os._exit(status)


if __name__ == "__main__":
    script = everything()
    blender.app.timers.register(lambda: advance(script), first_interval=2, persistent=True)
