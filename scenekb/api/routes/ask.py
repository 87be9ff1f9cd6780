from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict

from scenekb.api.dependencies import GrantDep, ReaderDep, ServiceDep
from scenekb.queries.answers import Answer
from scenekb.queries.ask import ask
from scenekb.queries.typed.language import Query
from scenekb.queries.typed.run import run_query
from scenekb.scene.fields import Text

router = APIRouter(tags=["queries"])


class Question(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: Text


@router.post("/maps/{map}/ask")
def ask_in_words(service: ServiceDep, reader: ReaderDep, grant: GrantDep, question: Question) -> Answer:
    """Answers a question or a request in plain words, and gives the typed query that it became."""
    return service.planner.improve(reader.name, grant, question.text, ask(reader, service.models, question.text))


@router.post("/maps/{map}/query")
def run_typed_query(service: ServiceDep, reader: ReaderDep, query: Query) -> Answer:
    """Runs a typed query."""
    return run_query(reader, service.models, query)
