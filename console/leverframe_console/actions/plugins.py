"""Installing, updating and removing plugins.

Reading a manifest needs pydantic, which the console would otherwise wait for at every start.
"""

from leverframe.core.errors import LeverframeError
from leverframe.core.status import PluginStatus
from leverframe_console.actions.desk import Actions, Desk
from leverframe_console.dialogs.prompt import Prompt

_WHERE = (
    "A folder, an archive, a git URL or a Claude Code settings file. SOURCE#NAME picks a folder "
    "or a marketplace's plugin. You see a review first, and none of it runs before you accept."
)


async def install(desk: Desk) -> None:
    offered = desk.view.offered_plugin
    if typed := await desk.ask(Prompt(desk.view, "Install a plugin", _WHERE, "review", offered)):
        from leverframe_console.actions import reviewing

        await reviewing.install(desk, typed)


async def update(desk: Desk, plugin: PluginStatus) -> None:
    from leverframe_console.actions import reviewing

    if not plugin["installed"]:
        raise LeverframeError(f"{plugin['name']} is bundled or trusted, so it has no updates.")
    await reviewing.update(desk, plugin["name"])


async def remove(desk: Desk, plugin: PluginStatus) -> None:
    await desk.send_confirmed("Remove", "plugin_remove", name=plugin["name"])


ACTIONS: Actions = {"app.install": install, "plugins.update": update, "plugins.remove": remove}
