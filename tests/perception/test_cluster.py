"""Inference on a real Ray cluster of two nodes, on loopback."""

import os
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
import skimage.data

from scenekb.errors import InvalidInput, Unavailable
from scenekb.perception.models import Models
from scenekb.settings import Settings

pytestmark = pytest.mark.slow

CAT = skimage.data.chelsea()


@pytest.fixture(scope="module")
def cluster():
    """The head runs no tasks, so that the tests decide which nodes do."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # keeps every address on loopback
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        import ray
        from ray.cluster_utils import Cluster

        # Ray's dashboard process asks the clouds' metadata services where it runs, even with its reports off.
        patch.setattr("ray._private.node.Node.start_api_server", lambda *_, **__: None)
        quick = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 500}
        head = {"num_cpus": 0, "no_monitor": True, "include_dashboard": False, "_system_config": quick}
        running = Cluster(initialize_head=True, head_node_args=head)
        try:
            yield running
        finally:
            ray.shutdown()
            running.shutdown()


def kill(cluster, node):
    """The node's raylet and its workers, with no warning."""
    workers = psutil.Process(node.all_processes["raylet"][0].process.pid).children(recursive=True)
    for worker in workers:
        worker.kill()
    cluster.remove_node(node, allow_graceful=False)


def is_inferring(node):
    workers = psutil.Process(node.all_processes["raylet"][0].process.pid).children(recursive=True)
    return any("_infer" in " ".join(worker.cmdline()) for worker in workers)


def test_a_batch_survives_a_node_and_equals_the_local_result(cluster, models, monkeypatch):
    doomed, survivor = cluster.add_node(num_cpus=1), cluster.add_node(num_cpus=1)
    remote = Models(Settings(ray_address=cluster.address, device="cpu"))
    crops = [CAT[:, start:] for start in range(0, 240, 20)]
    with ThreadPoolExecutor(1) as pool:
        batch = pool.submit(remote.embedder.embed_images, crops)
        while not (is_inferring(doomed) and is_inferring(survivor)):
            assert not batch.done(), "both nodes should have had a share"
            time.sleep(0.02)
        kill(cluster, doomed)
        assert np.array_equal(batch.result(), models.embedder.embed_images(crops))
    assert np.array_equal(remote.vocabulary.vectors, models.vocabulary.vectors)
    assert [found.label for found in remote.detector.detect(CAT)] == [one.label for one in models.detector.detect(CAT)]
    assert remote.embedder.fits("cat") and remote.embedder.embed_images([]).shape == (0, 768)

    with pytest.raises(InvalidInput):
        Models(Settings(ray_address=cluster.address, detector=os.devnull)).detector.detect(CAT)

    kill(cluster, survivor)
    monkeypatch.setattr("scenekb.perception.cluster.PATIENCE_S", 1)
    with pytest.raises(Unavailable, match="Ray cluster"):
        remote.embedder.embed_images([CAT])


def test_a_cluster_that_is_not_there_is_named_at_once():
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        settings = Settings(ray_address=f"127.0.0.1:{unanswered.getsockname()[1]}")
        with pytest.raises(Unavailable, match="Check SCENEKB_RAY_ADDRESS"):
            Models(settings).embedder.fits("cat")
