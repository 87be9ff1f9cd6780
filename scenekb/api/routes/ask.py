from fastapi import APIRouter
from pydantic import Field

from scenekb.api.dependencies import GrantDep, ReaderDep, ServiceDep
from scenekb.queries.answers import Answer, Question
from scenekb.queries.ask import ask, phrases_to_look_for
from scenekb.queries.history.questions import ask_about_the_past
from scenekb.queries.matches import for_robot
from scenekb.queries.typed.language import Query
from scenekb.queries.typed.run import run_query

router = APIRouter(tags=["queries"])


class QuestionInWords(Question):
    look: bool = Field(
        default=True, description="Look closer for what the map is unsure of, with a token that may write"
    )


@router.post("/maps/{map}/ask")
def ask_in_words(service: ServiceDep, reader: ReaderDep, grant: GrantDep, question: QuestionInWords) -> Answer:
    """Answers a question or a request in plain words, and gives the typed query that it became."""
    if past := ask_about_the_past(reader, service.models, question.text):
        return past
    service.regulars.note(reader.name, question.text)
    parsed = reader.of_one_revision(lambda now: ask(now, service.models, question.text))
    may_look = question.look and service.may_look(grant)
    if may_look and (phrases := phrases_to_look_for(reader, service.models, parsed)):
        reader = service.planner.inspector.look_closer(reader, phrases)
        parsed = reader.of_one_revision(lambda now: ask(now, service.models, question.text))
    answer = service.planner.improve(reader.name, grant, question.text, parsed)
    return for_robot(reader, answer, question.deployment, question.robot_radius_m, question.reach_m)


@router.post("/maps/{map}/query")
def run_typed_query(service: ServiceDep, reader: ReaderDep, query: Query) -> Answer:
    """Runs a typed query."""
    return reader.of_one_revision(lambda now: run_query(now, service.models, query))
