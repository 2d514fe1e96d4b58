import weakref

import numpy as np
import pytest
from support.files import write_bag, write_ground_truth, write_images, write_video

from siam_tracker_ros.datasets import sequence as sequence_module
from siam_tracker_ros.datasets.discovery import LoadOptions, find_sequences
from siam_tracker_ros.datasets.sequence import Benchmark
from siam_tracker_ros.errors import InputError

BOX = (1, 2, 30, 40)
ABSENT = (np.nan,) * 4
IMAGE = np.zeros((16, 16, 3), np.uint8)
LABEL_OUTPUT = "frame,stamp,x,y,w,h,labeled_by\n1,0.04,1,2,30,40,user\n"


def write_frames(directory, count):
    return write_images(directory, [IMAGE] * count, "{:04d}.jpg", 1)


def get_frame_numbers(root):
    return {sequence.name: [int(path.stem) for path in sequence.recording] for sequence in find_sequences(root)}


def test_otb_has_second_targets_and_shortened_sequences(tmp_path):
    for name, count in (("Jogging", 2), ("Human4", 2), ("Football1", 81), ("Tiger1", 354)):
        write_frames(tmp_path / name / "img", count)
    for name, count in (
        ("Jogging/groundtruth_rect.1", 2),
        ("Jogging/groundtruth_rect.2", 2),
        ("Human4/groundtruth_rect.1", 0),
        ("Human4/groundtruth_rect.2", 2),
        ("Football1/groundtruth_rect", 74),
        ("Tiger1/groundtruth_rect", 354),
    ):
        write_ground_truth(tmp_path / f"{name}.txt", [BOX] * count)
    assert get_frame_numbers(tmp_path) == {
        "Football1": list(range(1, 75)),
        "Human4": [1, 2],
        "Jogging-1": [1, 2],
        "Jogging-2": [1, 2],
        "Tiger1": list(range(6, 355)),
    }


def test_row_count_mismatch_names_both_counts(tmp_path):
    write_frames(tmp_path / "Car/img", 3)
    write_ground_truth(tmp_path / "Car/groundtruth_rect.txt", [BOX] * 5)
    with pytest.raises(InputError, match=r"groundtruth_rect.txt labels 5 frames, but Car has 3"):
        find_sequences(tmp_path)


def test_uav123_clips_share_image_directories(tmp_path):
    write_frames(tmp_path / "data_seq/UAV123/bird1", 5)
    write_frames(tmp_path / "data_seq/UAV123/car1_s", 2)
    for name, count in (("bird1_1", 3), ("bird1_2", 3), ("car1_s", 2)):
        write_ground_truth(tmp_path / f"anno/UAV123/{name}.txt", [BOX] * count)
    assert get_frame_numbers(tmp_path) == {"bird1_1": [1, 2, 3], "bird1_2": [3, 4, 5], "car1_s": [1, 2]}
    write_frames(tmp_path / "data_seq/UAV123/bird1", 9)
    with pytest.raises(InputError, match="configSeqs"):
        find_sequences(tmp_path)
    clips = (
        f"struct('name','bird1_{part}','path','x','startFrame',{first},'endFrame',{first + 2})"
        for part, first in ((1, 1), (2, 7))
    )
    (tmp_path / "configSeqs.m").write_text(",...\n".join(clips))
    assert get_frame_numbers(tmp_path)["bird1_2"] == [7, 8, 9]


def test_uav20l_is_a_group_on_the_images_of_uav123(tmp_path):
    write_frames(tmp_path / "data_seq/UAV123/bike1", 3)
    for subset in ("UAV123", "UAV20L"):
        write_ground_truth(tmp_path / f"anno/{subset}/bike1.txt", [BOX] * 3)
    assert [(sequence.name, sequence.group, sequence.benchmark) for sequence in find_sequences(tmp_path)] == [
        ("bike1", "UAV123", Benchmark.UAV123),
        ("UAV20L-bike1", "UAV20L", Benchmark.UAV20L),
    ]
    assert get_frame_numbers(tmp_path / "anno/UAV20L") == {"UAV20L-bike1": [1, 2, 3]}


def test_nfs_labels_are_subsampled_to_30_fps(tmp_path):
    write_frames(tmp_path / "zebra/30/zebra", 3)
    rows = (f'0 {index} 2 {index + 30} 42 {index} 0 0 1 "zebra fish"\n' for index in range(25))
    (tmp_path / "zebra/30/zebra.txt").write_text("".join(rows))
    np.testing.assert_array_equal(find_sequences(tmp_path)[0].boxes, [(index, 2, 30, 40) for index in (0, 8, 16)])


def test_tc128_frames_file_selects_the_images(tmp_path):
    write_frames(tmp_path / "Ball/img", 5)
    write_ground_truth(tmp_path / "Ball/Ball_gt.txt", [BOX] * 2)
    (tmp_path / "Ball/Ball_frames.txt").write_text("3,4")
    assert get_frame_numbers(tmp_path) == {"Ball": [3, 4]}


def test_vot_rows_may_be_polygons_or_masks(tmp_path):
    write_frames(tmp_path / "ants/color", 3)
    (tmp_path / "ants/groundtruth.txt").write_text("5,0,10,5,5,10,0,9\nm7,8,3,2,1,4,1\nm0,0,0,0,0\n")
    np.testing.assert_array_equal(find_sequences(tmp_path)[0].boxes, [(0, 0, 10, 10), (7, 8, 3, 2), ABSENT])


def test_got10k_skips_the_first_frame_and_covered_frames(tmp_path):
    write_ground_truth(write_frames(tmp_path / "val/GOT_1", 3) / "groundtruth.txt", [BOX] * 3)
    (tmp_path / "val/GOT_1/cover.label").write_text("8\n0\n5\n")
    (tmp_path / "val/GOT_1/meta_info.ini").write_text("[METAINFO]\nobject_class: grey duck\n")
    write_ground_truth(write_frames(tmp_path / "test/GOT-10k_Test_000001", 3) / "groundtruth.txt", [BOX])
    test, validation = find_sequences(tmp_path)
    assert (validation.visible.tolist(), validation.is_scored.tolist()) == ([True, False, True], [False, True, True])
    assert (validation.benchmark, validation.class_name) == (Benchmark.GOT10K, "grey duck")
    assert (test.visible.tolist(), test.is_scored.any()) == ([True, False, False], False)


def test_lasot_flags_mark_absences(tmp_path):
    write_frames(tmp_path / "cat/cat-1/img", 3)
    write_ground_truth(tmp_path / "cat/cat-1/groundtruth.txt", [BOX] * 3)
    (tmp_path / "cat/cat-1/out_of_view.txt").write_text("0,0,1")
    (sequence,) = find_sequences(tmp_path)
    assert (sequence.group, sequence.benchmark) == ("cat", Benchmark.LASOT)
    assert sequence.visible.tolist() == [True, True, False]


def test_mot_directory_gives_the_selected_object(tmp_path):
    write_frames(tmp_path / "street/img1", 2)
    write_ground_truth(tmp_path / "street/gt/gt.txt", [(frame, id, id, 2, 3, 4) for frame in (1, 2) for id in (5, 6)])
    assert find_sequences(tmp_path, options=LoadOptions(object_id="6"))[0].boxes.tolist() == [[6, 2, 3, 4]] * 2


def test_truth_option_accepts_a_directory_with_an_image_subdirectory(tmp_path):
    write_frames(tmp_path / "clip/img", 2)
    (sequence,) = find_sequences(tmp_path / "clip", str(write_ground_truth(tmp_path / "labels.txt", [BOX] * 2)))
    assert len(sequence.recording) == 2


def test_label_output_is_found_beside_its_recording_but_track_output_is_not(tmp_path):
    for name in ("one", "two", "three"):
        write_video(tmp_path / f"{name}.avi", [IMAGE] * 3)
    (tmp_path / "one.csv").write_text(LABEL_OUTPUT)
    (tmp_path / "two.csv").write_text(LABEL_OUTPUT)
    (tmp_path / "three.csv").write_text("frame,stamp,id,x,y,w,h,state,confidence\n0,0,a,1,2,3,4,tracking,1\n")
    assert [sequence.recording.name for sequence in find_sequences(tmp_path)] == ["one.avi", "two.avi"]
    assert find_sequences(tmp_path / "two.avi")[0].visible.tolist() == [False, True, False]
    with pytest.raises(InputError, match="--truth FILE, or --box"):
        find_sequences(tmp_path / "three.avi")


def test_bag_labels_are_matched_by_stamp(tmp_path):
    bag = write_bag(tmp_path / "bag", [IMAGE] * 4)
    (tmp_path / "truth.csv").write_text("stamp,x,y,w,h\n1700000000.101,1,2,30,40\n")
    for path in (bag, tmp_path):
        assert find_sequences(path)[0].visible.tolist() == [False, False, True, False]


def test_bag_topic_distinguishes_absent_from_unlabeled(tmp_path):
    (sequence,) = find_sequences(write_bag(tmp_path / "bag", [IMAGE] * 4, ground_truth=[BOX, None, ABSENT, BOX]))
    np.testing.assert_array_equal(sequence.boxes, [BOX, ABSENT, ABSENT, BOX])
    assert sequence.is_scored.tolist() == [True, False, True, True]


@pytest.mark.parametrize("row_count", [3, 5])
@pytest.mark.parametrize("method_name", ["read_frames", "read_frames_backward"])
def test_video_with_another_frame_count_is_an_error(tmp_path, row_count, method_name):
    write_video(tmp_path / "video.avi", [IMAGE] * 4)
    write_ground_truth(tmp_path / "groundtruth.txt", [BOX] * row_count)
    (sequence,) = find_sequences(tmp_path)
    with pytest.raises(InputError, match=f"labels {row_count} frames, but .* has 4"):
        list(getattr(sequence, method_name)(sequence.open()))


def test_backward_frames_start_at_the_last_visible_one_with_bounded_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(sequence_module, "BACKWARD_BUFFER_BYTES", 7 * IMAGE.nbytes)
    write_video(tmp_path / "video.avi", [IMAGE + index for index in range(80)])
    write_ground_truth(tmp_path / "groundtruth.txt", [BOX] * 78 + [ABSENT] * 2)
    (sequence,) = find_sequences(tmp_path)
    source = sequence.open()
    read_frames = source.read_frames
    live_frames = weakref.WeakSet()
    source.read_frames = lambda *start: (live_frames.add(item.frame) or item for item in read_frames(*start))
    records = [
        (stamped.frame_index, stamped.frame.get_bgr()[0, 0, 0], stamped.stamp, len(live_frames))
        for stamped in sequence.read_frames_backward(source)
    ]
    frame_indices, pixel_values, stamps, live_counts = zip(*records, strict=True)
    assert list(frame_indices) == list(pixel_values) == list(range(77, -1, -1))
    np.testing.assert_allclose(np.diff(stamps), 0.04)
    assert max(live_counts) <= 7 + 2
