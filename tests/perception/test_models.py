"""The default models, with their real weights."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import skimage.data

from scenekb.errors import InvalidInput, Unavailable
from scenekb.perception.cpu import conversion
from scenekb.perception.hub import model_folder
from scenekb.perception.vocabulary import label_vectors
from tests.loopback import recording_server

pytestmark = pytest.mark.slow

CAT, COFFEE = skimage.data.chelsea(), skimage.data.coffee()


def python(code, **environment):
    return subprocess.run([sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True)


def test_photographs_get_their_labels_and_match_nothing_else(models):
    cat, coffee = (models.vocabulary.appearance([row]) for row in models.embedder.embed_images([CAT, COFFEE]))
    assert models.vocabulary.label(cat).name == "cat"
    phrases = ["tabby kitten", "espresso", "something to drink coffee from", "bicycle", "", "日本語"]
    vectors = models.embedder.embed_texts(phrases)
    assert (vectors @ cat.embedding >= cat.baseline).tolist() == [True, False, False, False, False, False]
    assert (vectors @ coffee.embedding >= coffee.baseline).tolist() == [False, True, True, False, False, False]


def test_a_mask_says_which_of_two_things_is_meant(models):
    both = np.hstack([CAT[:, 50:400], COFFEE[50:350, 125:475]])
    left = np.broadcast_to(np.arange(700) < 350, both.shape[:2])
    rows = models.embedder.embed_images([np.dstack([both, mask.astype(np.uint8)]) for mask in (left, ~left)])
    assert (rows @ models.embedder.embed_texts(["cat", "cup of coffee"]).T).argmax(1).tolist() == [0, 1]


def test_one_pass_over_a_view_describes_each_part_of_it(models):
    grid = models.embedder.describe(np.hstack([CAT[:, 50:400], COFFEE[50:350, 125:475]]))
    halves = np.array([half.mean((0, 1)) for half in np.array_split(grid, 2, axis=1)])
    cosines = models.embedder.embed_descriptors(halves) @ models.embedder.embed_texts(["cat", "cup of coffee"]).T
    assert cosines.argmax(1).tolist() == [0, 1]


def test_a_vector_does_not_depend_on_its_batch_or_on_other_threads(models):
    images = [CAT, COFFEE, CAT[:1, :1], np.zeros((3, 900, 4), np.uint8)]
    together = models.embedder.embed_images(images)
    with ThreadPoolExecutor(4) as pool:
        alone = list(pool.map(lambda image: models.embedder.embed_images([image])[0], images))
    assert np.array_equal(together, alone)
    assert np.linalg.norm(together, axis=1) == pytest.approx(1, abs=1e-5)
    assert models.embedder.embed_images([]).shape == models.embedder.embed_texts([]).shape == (0, 768)


@pytest.mark.parametrize("name", ["embedder", "words"])
def test_a_text_encoder_knows_synonyms_and_its_own_limit(models, name):
    encoder = getattr(models, name)
    sofa, couch, drill, long = encoder.embed_texts(["sofa", "couch", "drill", "sofa " * 300])
    assert sofa @ couch > sofa @ drill + 0.05
    assert np.isfinite(long).all()
    assert encoder.fits("sofa " * 30)
    assert not encoder.fits("sofa " * 300)


def test_a_caller_cannot_spoil_a_remembered_phrase(models):
    models.embedder.embed_texts(["spare wheel"])[:] = 0
    assert models.embedder.embed_texts(["spare wheel"]).any()


def test_the_detector_boxes_the_cup_at_any_image_size(models):
    for step in (1, 3):
        [cup] = [found for found in models.detector.detect(COFFEE[::step, ::step]) if found.label == "cup"]
        assert np.array(cup.box_px) * step == pytest.approx([170, 18, 410, 300], abs=30)


def test_a_longer_vocabulary_keeps_the_vectors_of_the_shorter(models, tmp_path):
    first = label_vectors(models.words, ["mug", "Düse"], tmp_path)
    longer = label_vectors(models.words, ["valve", "Düse", "mug"], tmp_path)
    assert np.array_equal(longer[:0:-1], first)
    assert label_vectors(models.embedder, ["mug"], tmp_path).shape == (1, 768)


def test_a_warm_start_needs_no_network_and_no_torch(models):
    models.warm()
    code = """if True:
        import os, sys
        from scenekb.perception.models import Models, Settings
        Models(Settings(device="cpu")).warm()
        print("torch" in sys.modules, os.environ["ORT_DISABLE_TELEMETRY"])"""
    with recording_server(500) as (url, requests):
        done = python(code, HF_ENDPOINT=url)
    assert (done.stdout, requests) == ("False 1\n", []), done.stderr


def test_a_refused_download_names_the_model_and_the_fix():
    with recording_server(403) as (url, _):
        done = python("from scenekb.perception.hub import *; model_folder('nobody/nothing')", HF_ENDPOINT=url)
    assert "Unavailable: Could not download nobody/nothing" in done.stderr
    with pytest.raises(InvalidInput, match="neither a folder nor a hub name"):
        model_folder("/no/such/folder")


def test_a_failed_conversion_leaves_nothing_that_looks_finished(tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "open_clip_model.safetensors").write_bytes(b"cut short")
    for _ in range(2):
        with pytest.raises(Unavailable, match="Could not convert"):
            conversion.converted(tmp_path / "cache", str(tmp_path / "model"), "siglip")
