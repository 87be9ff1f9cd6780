"""A method for each route of one map."""

from scenekb.client.calls.acting import ActingCalls
from scenekb.client.calls.browsing import BrowsingCalls
from scenekb.client.calls.deployments import DeploymentCalls
from scenekb.client.calls.edits import EditCalls
from scenekb.client.calls.graph import GraphCalls
from scenekb.client.calls.grasping import GraspingCalls
from scenekb.client.calls.pictures import PictureCalls
from scenekb.client.calls.questions import QuestionCalls


class MapClient(
    QuestionCalls, ActingCalls, GraspingCalls, PictureCalls, BrowsingCalls, EditCalls, DeploymentCalls, GraphCalls
):
    """`deployment` says that poses, given and answered, are in that deployment's own frame."""
