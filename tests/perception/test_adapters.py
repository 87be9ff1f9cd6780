"""The torch path, on the CPU: the default models with their real weights, the others with tiny random ones."""

import copy
import json
import os
import pickle

import numpy as np
import pytest
import skimage.data

from scenekb.errors import InvalidInput
from scenekb.perception import detr, sam, siglip
from scenekb.perception.hub import model_folder
from scenekb.perception.models import Models
from scenekb.perception.pixels import imagenet_planes
from scenekb.settings import Settings

pytestmark = pytest.mark.slow

CAT, COFFEE = skimage.data.chelsea(), skimage.data.coffee()


@pytest.fixture
def torch():
    import torch

    torch.manual_seed(0)
    return torch


def assert_masks_fill_their_boxes(detections, image):
    assert detections
    for found in detections:
        left, top, right, bottom = map(round, found.box_px)
        assert (found.mask.shape, found.mask.dtype) == (image.shape[:2], bool)
        assert found.mask[top : bottom + 1, left : right + 1].sum() >= 0.9 * found.mask.sum()


def test_our_siglip_graphs_agree_with_open_clip(torch):
    from scenekb.perception.adapters.open_clip_embedder import OpenClipEmbedder

    theirs = OpenClipEmbedder(siglip.MODELS[0], "cpu")
    ours = siglip.SiglipEmbedder(siglip.MODELS[0], "cpu", Settings().cache / "models")
    images, texts = [CAT[:224, :224], COFFEE[:224, 200:424]], ["Bring the T-shirt, please!", "café_table"]
    assert (ours.embed_images(images) * theirs.embed_images(images)).sum(1).min() > 0.98
    assert (ours.embed_texts(texts) * theirs.embed_texts(texts)).sum(1).min() > 0.995


def test_our_detr_graphs_agree_with_transformers(torch, models):
    from scenekb.perception.adapters.hub_detectors import HubDetector

    ours = {found.label: found.box_px for found in models.detector.detect(COFFEE) if found.score > 0.9}
    theirs = {found.label: found.box_px for found in HubDetector(detr.MODEL, "cpu").detect(COFFEE)}
    assert "cup" in ours
    assert all(box_px == pytest.approx(theirs[label], abs=20) for label, box_px in ours.items())


def test_our_sam_graphs_agree_with_transformers_in_int8_and_through_torch(torch, models):
    import transformers

    from scenekb.perception.adapters.torch_networks import torch_networks

    config = transformers.Sam2Config.from_pretrained(folder := model_folder(sam.MODEL))
    config.prompt_encoder_config.image_size = sam.SIDE_PX
    config.vision_config.backbone_feature_sizes = [[sam.SIDE_PX // stride] * 2 for stride in (4, 8, 16)]
    config.mask_decoder_config.dynamic_multimask_via_stability = False
    box = np.array([[0.28, 0.04, 0.69, 0.75]])
    with torch.inference_mode():
        theirs = transformers.Sam2Model.from_pretrained(folder, config=config)(
            torch.from_numpy(imagenet_planes(COFFEE, (sam.SIDE_PX,) * 2)),
            input_boxes=torch.tensor(box[None] * sam.SIDE_PX - 0.5, dtype=torch.float32),
            multimask_output=False,
        ).pred_masks.numpy()[0, 0, 0]
    as_on_a_gpu = copy.copy(models.masker)
    as_on_a_gpu._networks = torch_networks(sam.MODEL, "sam", "cpu")
    for masker, least_iou in ((as_on_a_gpu, 0.99), (models.masker, 0.85)):
        (ours,) = masker.prompter(COFFEE)(box).logits
        assert ((ours > 0) & (theirs > 0)).sum() > least_iou * ((ours > 0) | (theirs > 0)).sum() > 1000


def test_any_open_clip_folder_serves_with_a_users_labels(torch, tmp_path):
    import open_clip
    from safetensors.torch import save_file

    config = {
        "embed_dim": 16,
        "vision_cfg": {"image_size": 32, "layers": 1, "width": 64, "patch_size": 16},
        "text_cfg": {"context_length": 16, "vocab_size": 49408, "width": 16, "heads": 1, "layers": 1},
    }
    (tmp_path / "open_clip_config.json").write_text(json.dumps({"model_cfg": config}))
    (tmp_path / "parts.txt").write_text("ball valve\n")
    settings = Settings(embedder=str(tmp_path), cache=tmp_path, vocabulary=tmp_path / "parts.txt")
    with pytest.raises(InvalidInput, match="not an open_clip model"):
        _ = Models(settings).embedder
    save_file(open_clip.CLIP(**config).state_dict(), tmp_path / "open_clip_model.safetensors")
    models = Models(settings)
    rows = models.embedder.embed_images([CAT, np.dstack([COFFEE, COFFEE[..., 0]])])
    assert np.array_equal(rows[1:], models.embedder.embed_images([COFFEE]))
    assert np.linalg.norm(rows, axis=1) == pytest.approx(1, abs=1e-5)
    assert models.embedder.embed_descriptors(models.embedder.describe(CAT)[0]).shape == (4, 16)
    assert (models.embedder.fits("mug"), models.embedder.fits("mug " * 12)) == (True, False)
    assert models.vocabulary.label(models.vocabulary.appearance(models.vocabulary.vectors[-1:])).name == "ball valve"


def test_mask2former_gives_masks_and_plain_names(torch, tmp_path):
    import transformers

    stages = [f"stage{number}" for number in range(1, 5)]
    config = transformers.Mask2FormerConfig(
        backbone_config=transformers.SwinConfig(embed_dim=8, depths=[1] * 4, num_heads=[1] * 4, out_features=stages),
        **dict.fromkeys(["feature_size", "mask_feature_size", "hidden_dim", "dim_feedforward"], 32),
        encoder_layers=1,
        decoder_layers=2,
        num_queries=1,
        id2label={0: "door-stuff"},
    )
    model = transformers.Mask2FormerForUniversalSegmentation(config)
    model.class_predictor.bias.data = torch.tensor([20.0, 0.0])
    model.save_pretrained(tmp_path)
    transformers.Mask2FormerImageProcessor(size={"height": 64, "width": 64}).save_pretrained(tmp_path)
    detections = Models(Settings(detector=str(tmp_path))).detector.detect(CAT)
    assert_masks_fill_their_boxes(detections, CAT)
    assert {found.label for found in detections} == {"door"}


def test_a_wrong_detector_or_device_is_refused_by_name(torch, tmp_path):
    with pytest.raises(InvalidInput, match="not a transformers detector"):
        _ = Models(Settings(detector=str(tmp_path))).detector
    with pytest.raises(InvalidInput, match="no ultralytics weights"):
        _ = Models(Settings(detector=f"ultralytics:{tmp_path}/yolo.pt")).detector
    with pytest.raises(InvalidInput, match="SCENEKB_DEVICE=gpu"):
        _ = Models(Settings(device="gpu")).detector


@pytest.fixture
def ultralytics(torch, tmp_path, monkeypatch):
    from scenekb.perception.adapters.ultralytics_detector import ENVIRONMENT

    for name, value in (ENVIRONMENT | {"YOLO_CONFIG_DIR": str(tmp_path)}).items():
        monkeypatch.setenv(name, value)
    return pytest.importorskip("ultralytics")


def test_yolo_seg_gives_masks_and_reports_to_nobody(ultralytics, tmp_path):
    model = ultralytics.YOLO("yolo11n-seg.yaml")
    model.model.model[-1].cv3[2][-1].bias.data[0] = 5
    model.model.model[-1].proto.cv3.bn.bias.data[:] = model.model.model[-1].cv4[2][-1].bias.data[:] = 1
    model.save(tmp_path / "yolo.pt")
    assert_masks_fill_their_boxes(
        Models(Settings(detector=f"ultralytics:{tmp_path}/yolo.pt")).detector.detect(CAT), CAT
    )
    assert not ultralytics.utils.ONLINE


def test_yolo_weights_cannot_run_code(ultralytics, tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    (tmp_path / "yolo.pt").write_bytes(pickle.dumps(MakesAFolder(), protocol=2))
    with pytest.raises(InvalidInput, match="loaded safely"):
        _ = Models(Settings(detector=f"ultralytics:{tmp_path}/yolo.pt")).detector
    assert not (tmp_path / "made").exists()
