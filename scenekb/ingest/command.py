"""A change to a map other than a frame. It waits its turn in the map's queue, and is made whole or not at all."""

from abc import abstractmethod
from functools import cache
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict

from scenekb.discovery import modules_of
from scenekb.ingest import commands
from scenekb.ingest.arrears import GuardedSite
from scenekb.ingest.site import Site


class Command(BaseModel):
    """Queued under its class name, so a rename needs a migration."""

    model_config = ConfigDict(frozen=True)
    kinds: ClassVar[dict[str, type["Command"]]] = {}
    moves_evidence: ClassVar[bool] = False  # so frames that once added nothing may add something afterwards

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        Command.kinds[cls.__name__] = cls

    @abstractmethod
    def apply(self, site: Site) -> dict[str, Any]:
        """Raises a ScenekbError to refuse."""

    def conclude(self, site: Site, result: dict[str, Any]) -> dict[str, Any]:
        """Runs once every layer has followed, and may still refuse. It must change nothing."""
        return result


class Settle(Command):
    """Makes all that came before it queryable."""

    ended: list[str] = []  # deployments from which no more frames are to be waited for

    def apply(self, site: Site) -> dict[str, Any]:
        site.close_loops()
        return {}


class CatchUp(Command):
    """Gives a derived layer that failed another try."""

    def apply(self, site: Site) -> dict[str, Any]:
        assert isinstance(site, GuardedSite)
        site.catch_up()
        return {}


@cache
def command_kind(name: str) -> type[Command]:
    modules_of(commands)
    return Command.kinds[name]
