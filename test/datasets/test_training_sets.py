import json

import cv2
import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco_mask
from support.files import write_ground_truth, write_images, write_video

from siam_tracker_ros.datasets.annotations import detect_format, read_annotations
from siam_tracker_ros.errors import InputError

BOX = (60, 40, 48, 32)
IMAGES = [np.full((160, 200, 3), value, np.uint8) for value in (50, 100, 150)]
MASK = cv2.rectangle(np.zeros((160, 200), np.uint8), BOX, 1, -1)
POLYGON = [60, 40, 108, 40, 108, 72, 60, 72]
YOLO_ROW = "0 0.42 0.35 0.24 0.2\n"


def write_text(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def write_palette_mask(path, values):
    path.parent.mkdir(parents=True, exist_ok=True)
    image = Image.fromarray(values)
    image.putpalette(list(range(256)) * 3)
    image.save(path)


def write_coco_file(path, file_names, segmentation=None, box=BOX):
    images = [
        {"id": 7 + index, "file_name": name, "width": 200, "height": 160} for index, name in enumerate(file_names)
    ]
    objects = [
        {"image_id": image["id"], "category_id": 3, "bbox": box, "segmentation": segmentation} for image in images
    ]
    objects += [{"image_id": 7, "category_id": 3, "bbox": [1, 1, 9, 9], "iscrowd": 1}]
    write_text(path, json.dumps({"images": images, "annotations": objects, "categories": [{"id": 3, "name": "car"}]}))


def write_clips(root):
    write_video(root / "clip/video.mp4", IMAGES, "mp4v")
    write_text(root / "clip/labels.json", json.dumps({"2": dict.fromkeys("012", BOX)}))
    write_images(root / "clip/masks", [2 * MASK] * 3, "{:06d}.png")


def write_saliency_masks(root):
    write_images(root / "photos/train", IMAGES, "{}.jpg")
    write_images(root / "masks/train", [255 * MASK] * 3)


def write_davis(root):
    for size in ("480p", "small"):
        write_images(root / f"JPEGImages/{size}/clip", IMAGES if size == "480p" else [MASK[:9]] * 3, "{}.jpg")
    write_images(root / "Annotations/480p/clip", [MASK] * 3)


def write_official_coco(root):
    write_images(root / "val2017", IMAGES, "{}.jpg")
    write_images(root / "train2017", [MASK] * 3, "{}.jpg")
    names = [f"{index}.jpg" for index in range(3)]
    write_coco_file(root / "annotations/instances_val2017.json", names, [POLYGON])
    write_coco_file(root / "annotations/a_person_keypoints_val2017.json", names, box=(1, 1, 5, 5))
    write_text(root / "annotations/captions_val2017.json", '{"images": [], "annotations": [{"caption": "a car"}]}')


def write_coco_with_equal_names(root):
    for name, image in zip("abc", IMAGES, strict=True):
        write_images(root / name, [image], "{}.jpg")
    encoding = coco_mask.encode(np.asfortranarray(MASK))
    encoding["counts"] = encoding["counts"].decode()
    write_coco_file(root / "labels.json", ["a/0.jpg", "missing/0.jpg", "b\\0.jpg", "c/0.jpg"], encoding)


def write_coco_with_uncompressed_masks(root):
    write_images(root / "images", IMAGES)
    counts = np.diff([0, *np.flatnonzero(np.diff(MASK.T.ravel())) + 1, MASK.size]).tolist()
    names = [f"/old/path/{index}.png" for index in range(3)]
    write_coco_file(root / "labels.json", names, {"size": [160, 200], "counts": counts})


def write_voc(root):
    write_images(root / "JPEGImages", IMAGES, "{}.jpg")
    corners = "<bndbox><xmin>61</xmin><ymin>41</ymin><xmax>108</xmax><ymax>72</ymax></bndbox>"
    part = f"<part><name>wheel</name>{corners.replace('108', '70')}</part>"
    objects = f"<object><name>DontCare</name>{corners}</object><object><name>car</name>{part}{corners}</object>"
    for index in range(3):
        write_text(root / f"Annotations/{index}.xml", f"<annotation>{objects}</annotation>")
        write_palette_mask(root / f"SegmentationObject/{index}.png", np.maximum(2 * MASK, 255 * np.roll(MASK, 60, 1)))
        write_palette_mask(root / f"SegmentationClass/{index}.png", MASK)


def write_yolo_beside_images(root):
    write_images(root, IMAGES)
    write_text(root / "classes.txt", "car\nbus\n")
    for index in range(3):
        write_text(root / f"{index}.txt", YOLO_ROW)


def write_yolo_polygons(root):
    write_text(root / "data.yaml", "names:\n  0: car\n")
    for split, image in zip(("a", "b", "c"), IMAGES, strict=True):
        write_images(root / "images" / split, [image])
        write_text(root / "labels" / split / "0.txt", "0 0.3 0.25 0.54 0.25 0.54 0.45 0.3 0.45\n")
    write_text(root / "labels/no_images/0.txt", "0 0.1 0.1 0.1 0.1\n")


def write_yolo_poses(root):
    write_text(root / "data.yaml", "kpt_shape: [2, 3]\nnames: [car]\n")
    write_images(root / "train/images", IMAGES)
    for index in range(3):
        write_text(root / f"train/labels/{index}.txt", YOLO_ROW.strip() + " 0.4 0.4 2" * 2)


def write_visdrone(root):
    write_images(root / "images", IMAGES, "{}.jpg")
    for index in range(3):
        write_text(root / f"annotations/{index}.txt", "1,1,9,9,0,0,0,0\n60,40,48,32,1,4,0,1,\n1,1,9,9,1,4,0,2\n")


def write_mot15(root):
    write_images(root / "street/img1", IMAGES, "{:06d}.jpg", 1)
    objects = [(1, *BOX, 1), (2, 62, 38, 40, 30, 1), (3, 1, 1, 9, 9, 0)]
    write_ground_truth(root / "street/gt/gt.txt", [(frame, *row, -1, -1, -1) for row in objects for frame in (1, 2, 3)])


def write_mot17(root):
    write_images(root / "street/img1", IMAGES, "{:06d}.jpg", 1)
    objects = [(1, *BOX, 1, 1, 0.9), (2, 1, 1, 9, 9, 1, 1, 0.2)]
    write_ground_truth(root / "street/gt/gt.txt", [(frame, *row) for row in objects for frame in (1, 2, 3)])


def write_lasot(root):
    write_images(root / "car/car-1/img", IMAGES, "{:08d}.jpg", 1)
    write_ground_truth(root / "car/car-1/groundtruth.txt", [BOX] * 3)
    write_text(root / "car/car-1/full_occlusion.txt", "0,0,0")


def write_label_output(root):
    write_video(root / "flight.avi", [IMAGES[0], 0 * IMAGES[0], IMAGES[1], 0 * IMAGES[0], IMAGES[2]])
    rows = "0,0,60,40,48,32,user\n1,0,,,,,user\n2,0,60,40,48,32,model\n4,0,60,40,48,32,model\n"
    write_text(root / "truth.csv", "frame,stamp,x,y,w,h,labeled_by\n" + rows)


@pytest.mark.parametrize(
    ("write_set", "format_name", "object_count", "has_masks", "class_name"),
    [
        (write_clips, "video clips", 1, True, ""),
        (write_saliency_masks, "images and masks", 3, True, ""),
        (write_davis, "images and masks", 1, True, ""),
        (write_official_coco, "COCO", 3, True, "car"),
        (write_coco_with_equal_names, "COCO", 3, True, "car"),
        (write_coco_with_uncompressed_masks, "COCO", 3, True, "car"),
        (write_voc, "Pascal VOC", 3, True, "car"),
        (write_yolo_beside_images, "YOLO", 3, False, "car"),
        (write_yolo_polygons, "YOLO", 3, True, "car"),
        (write_yolo_poses, "YOLO", 3, False, "car"),
        (write_visdrone, "VisDrone-DET", 3, False, "car"),
        (write_mot15, "MOT", 1, False, ""),
        (write_mot17, "MOT", 1, False, ""),
        (write_lasot, "tracking sequences", 1, False, "car"),
        (write_label_output, "tracking sequences", 1, False, ""),
    ],
)
def test_each_format_gives_its_photos_and_labels(tmp_path, write_set, format_name, object_count, has_masks, class_name):
    write_set(tmp_path)
    images, labels = zip(
        *((image, label) for image, labels in read_annotations(tmp_path) for label in labels), strict=True
    )
    assert detect_format(tmp_path) == format_name
    assert [image.mean() for image in images] == pytest.approx([50, 100, 150], abs=5)
    assert [label.box for label in labels] == [pytest.approx(BOX)] * 3
    assert len({label.identity for label in labels}) == object_count
    for label in labels:
        assert label.class_name == class_name
        assert (label.mask != MASK).sum() < 0.06 * MASK.sum() if has_masks else label.mask is None


@pytest.mark.parametrize(
    ("write_set", "name", "text", "cause"),
    [
        (write_clips, "clip/labels.json", '{"1": {"9": [1, 2, 3, 4]}}', "labels frame 9"),
        (write_clips, "clip/labels.json", '{"1": [1, 2]}', "must map each object id"),
        (write_yolo_beside_images, "0.txt", "0 60 40 48 32", "line 1: .* fractions"),
        (write_voc, "Annotations/1.xml", "<annotation><object>", "not valid XML"),
        (write_mot17, "street/gt/gt.txt", "4,1,1,1,9,9,1,1,1", "img1 has frames 1 to 3"),
        (write_coco_with_equal_names, "labels.json", '{"images": [{}], "annotations": [], "bbox": 0}', "file_name"),
    ],
)
def test_invalid_label_file_error_names_the_file(tmp_path, write_set, name, text, cause):
    write_set(tmp_path)
    write_text(tmp_path / name, text)
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        list(read_annotations(tmp_path))


def test_directory_without_labels_is_rejected(tmp_path):
    write_images(tmp_path, IMAGES)
    with pytest.raises(InputError, match="no labeled objects"):
        detect_format(tmp_path)
