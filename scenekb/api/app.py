"""The HTTP API."""

from importlib.metadata import version

from fastapi import Depends, FastAPI
from fastapi.security import HTTPBearer

from scenekb.api import routes
from scenekb.api.failures import DESCRIBED, handle_failures
from scenekb.api.gate import Gate
from scenekb.api.metrics import Timing
from scenekb.api.service import Service
from scenekb.api.strict_query import refuse_unknown_parameters
from scenekb.discovery import modules_of


def create_app(service: Service) -> FastAPI:
    # FastAPI's documentation pages load scripts from the internet, so only /openapi.json is served.
    app = FastAPI(
        title="scenekb",
        version=version("scenekb"),
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        # The bearer is for the description; the gate does the checking.
        dependencies=[Depends(HTTPBearer(auto_error=False)), Depends(refuse_unknown_parameters)],
        responses={"4XX": DESCRIBED, "5XX": DESCRIBED},
    )
    app.state.service = service
    for module in modules_of(routes):
        app.include_router(module.router)
    handle_failures(app)
    app.add_middleware(Gate, service=service)
    app.add_middleware(Timing, metrics=service.metrics)
    return app
