import numpy as np
import pytest
from support.files import write_ground_truth, write_images

from siam_tracker_ros.datasets.discovery import find_sequences
from siam_tracker_ros.errors import InputError
from siam_tracker_ros.evaluation.protocols import ProtocolOptions
from siam_tracker_ros.evaluation.result_files import ResultDirectory, ResultFileAdapter, select_covered_sequences
from siam_tracker_ros.evaluation.scoring import score_accuracy
from siam_tracker_ros.evaluation.sequence_runner import run_sequence

IMAGE = np.zeros((100, 500, 3), np.uint8)
PERFECT_AUC = pytest.approx(20 / 21)


def create_boxes(count):
    return np.array([(50 + index, 40, 10, 20) for index in range(count)], float)


def format_rows(rows):
    return [",".join(f"{value:g}" for value in row) for row in rows]


@pytest.fixture
def write_sequence(tmp_path):
    def write(name, count, label_name="groundtruth_rect.txt"):
        write_images(tmp_path / "data" / name / "img", [IMAGE] * count, "{:04d}.jpg")
        write_ground_truth(tmp_path / "data" / name / label_name, create_boxes(count))

    return write


@pytest.fixture
def score_files(tmp_path):
    def score(files, format_name=None):
        for name, lines in files.items():
            (tmp_path / "results" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "results" / name).write_text("\n".join(lines))
        sequences = find_sequences(tmp_path / "data")
        adapter, warnings = ResultFileAdapter.open(ResultDirectory(tmp_path / "results"), sequences, format_name)
        options = ProtocolOptions(restarts=True)
        results = {sequence.name: run_sequence(sequence, [adapter], options)[0] for sequence in sequences}
        return score_accuracy(sequences, results), results, warnings

    return score


@pytest.mark.parametrize(
    ("sequence_name", "label_name", "file_name"),
    [
        ("Car", "groundtruth_rect.txt", "CAR.TXT"),
        ("Car", "groundtruth_rect.txt", "baseline/Car/Car_001.txt"),
        ("Human4", "groundtruth_rect.2.txt", "Human4-2.txt"),
        ("Human4", "groundtruth_rect.2.txt", "human4_2.txt"),
        ("Human4", "groundtruth_rect.2.txt", "Human4.txt"),
        ("Jogging", "groundtruth_rect.1.txt", "Jogging.1.txt"),
    ],
)
def test_file_is_found_under_each_toolkits_name(write_sequence, score_files, sequence_name, label_name, file_name):
    write_sequence(sequence_name, 3, label_name)
    assert score_files({file_name: format_rows(create_boxes(3))})[0].one_pass.auc == PERFECT_AUC


@pytest.mark.parametrize("start_index", [0, 5])
def test_tiger1_results_may_start_on_either_frame(write_sequence, score_files, start_index):
    write_sequence("Tiger1", 354)
    assert score_files({"tiger1.txt": format_rows(create_boxes(354)[start_index:])})[0].one_pass.auc == PERFECT_AUC


def test_only_known_sequences_may_lack_their_last_row(write_sequence, score_files):
    write_sequence("Board", 4)
    assert score_files({"Board.txt": format_rows(create_boxes(3))})[0].one_pass.precision == 0.75
    write_sequence("Car", 4)
    with pytest.raises(InputError, match=r"Car.txt has 3 rows, but Car has 4 frames"):
        score_files({"Car.txt": format_rows(create_boxes(3))})


def test_two_runs_in_one_directory_are_rejected(write_sequence, score_files):
    write_sequence("Car", 3)
    with pytest.raises(InputError, match="both results for Car"):
        score_files({f"run_{index}/Car.txt": format_rows(create_boxes(3)) for index in range(2)})


@pytest.mark.parametrize(("corner_row_count", "warning_count"), [(1, 0), (3, 1)])
def test_convention_follows_the_first_prediction(write_sequence, score_files, corner_row_count, warning_count):
    write_sequence("Car", 3)
    rows = create_boxes(3)
    rows[:corner_row_count, 2:] += rows[:corner_row_count, :2]
    accuracy, _, warnings = score_files({"Car.txt": format_rows(rows)})
    assert (accuracy.one_pass.auc, len(warnings)) == (PERFECT_AUC, warning_count)


def test_frame_column_without_a_header_needs_the_format(write_sequence, score_files):
    write_sequence("Car", 3)
    files = {"Car.txt": format_rows(np.column_stack([np.arange(3), create_boxes(3)]))}
    with pytest.raises(InputError, match="--results-format"):
        score_files(files)
    assert score_files(files, "frame,x,y,w,h")[0].one_pass.auc == PERFECT_AUC


def test_vot_long_term_results_have_masks_and_a_confidence_file(write_sequence, score_files):
    write_sequence("Car", 3)
    files = {
        "Car/Car_001.txt": ["1", "m51,40,10,20,0,200", "52,40,10,20"],
        "Car/Car_001_confidence.value": ["", ".7", ".2"],
    }
    accuracy, results, _ = score_files(files)
    assert (accuracy.one_pass.auc, accuracy.reset) == (PERFECT_AUC, None)
    assert results["Car"].one_pass.confidences.tolist() == [1, 0.7, 0.2]


@pytest.mark.parametrize("markers", ["2 0 0 0 0 1", "2.0 0.0 0.0 0.0 0.0 1"])
def test_vot_resets_are_scored_as_recorded(write_sequence, score_files, markers):
    write_sequence("Car", 30)
    rows = format_rows(create_boxes(30))
    accuracy, _, warnings = score_files({"Car.txt": ["1", "300,40,10,20", rows[2], *markers.split(), *rows[9:]]})
    assert (accuracy.reset.failures, accuracy.reset.accuracy) == (1, pytest.approx(1))
    assert accuracy.one_pass.precision == 2 / 30
    assert "resets" in warnings[0]


def test_track_output_keeps_its_states(write_sequence, score_files):
    write_sequence("Car", 3)
    lines = [
        "frame,stamp,id,x,y,w,h,state,confidence",
        "0,0,a,50,40,10,20,tracking,1",
        "1,1,a,51,40,10,20,uncertain,.3",
    ]
    assert score_files({"Car.csv": lines})[1]["Car"].one_pass.states.tolist() == ["tracking", "uncertain", "lost"]


def test_uav20l_is_left_out_with_a_warning_if_results_lack_it(tmp_path):
    write_images(tmp_path / "data_seq/UAV123/bird1", [IMAGE] * 4)
    for name, count in (("anno/UAV123/bird1_1", 2), ("anno/UAV123/bird1_2", 2), ("anno/UAV20L/bird1", 4)):
        write_ground_truth(tmp_path / f"{name}.txt", create_boxes(count))
    sequences, warnings = select_covered_sequences(
        find_sequences(tmp_path), [ResultDirectory(tmp_path / "anno/UAV123")]
    )
    assert [sequence.name for sequence in sequences] == ["bird1_1", "bird1_2"]
    assert "UAV20L is left out" in warnings[0]
