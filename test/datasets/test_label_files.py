import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.files import write_images

from siam_tracker_ros.datasets.discovery import LoadOptions, find_sequences
from siam_tracker_ros.datasets.labels.reader import FileFormat, read_label_table
from siam_tracker_ros.datasets.labels.vot_masks import compute_mask_box
from siam_tracker_ros.errors import InputError, SettingsError

ABSENT = (np.nan,) * 4
BOXES = np.array([(100.5 + 7 * index, 80 + 3 * index, 30, 40) for index in range(6)])
CORNERS = np.hstack([BOXES[:, :2], BOXES[:, :2] + BOXES[:, 2:]])
CENTERS = np.hstack([BOXES[:, :2] + BOXES[:, 2:] / 2, BOXES[:, 2:]])
MOT_ROWS = np.array([(index + 1, 1, *box, 1, -1, -1, -1) for index, box in enumerate(BOXES)])


def format_rows(rows, header=""):
    return "\n".join([header, *(",".join(f"{value:g}" for value in row) for row in rows)])


@pytest.fixture
def load_all(tmp_path):
    def load_sequences(text, frame_count=6, name="labels.csv", **options):
        write_images(tmp_path / "images", [np.zeros((8, 8, 3), np.uint8)] * frame_count)
        (tmp_path / name).write_text(text, "utf-8", newline="")
        return find_sequences(tmp_path / "images", str(tmp_path / name), LoadOptions(**options))

    return load_sequences


@pytest.fixture
def load(load_all):
    return lambda *arguments, **options: load_all(*arguments, **options)[0]


@pytest.mark.parametrize(
    "text",
    [
        "1.5,2,30,40\nnan,nan,nan,nan\n5,6,7,8",
        "\ufeff1.5\t2\t30\t40\r\nNaN\tNaN\tNaN\tNaN\r\n\r\n5\t6\t7\t8\r\n\r\n",
        "1.5\t2\t30\t40\n0\t0\t0\t0\n5 6 7 8\n",
        " 1.5  2 30 40\nNaN\n5 6 7 8\n",
        "1.5,2,30,40\r-1,-1,-1,-1\r5,6,7,8",
        "Flight 7, 2024\n\nX;Y;W;H;\n1,5;2;30;40;\n0;0;0;0;\n5;6;7;8;\n",
        '"x","y","w","h"\n"1.5", "2", "30", "40"\n,,,\n"5","6","7","8"\n',
        ",1.5,2,30,40\n,#N/A,#N/A,#N/A,#N/A\n,5,6,7,8\n",
        "frame,Height,Width,x,y\n0,40,30,1.5,2\n1,,,,\n2,8,7,5,6\n",
        'x (px),y (px),w (px),h (px),note\n1.5,2,30,40,"a; b,\nc"\n,,,,gone\n5,6,7,8\n',
        "id,x,y,w,h\n1,1.5,2,30,40\n2,,,,\n3,5,6,7,8\n",
        "time,x,y,w,h\n100.2,5,6,7,8\n100,1.5,2,30,40\n100.1,,,,\n",
        "x,y,w,h,visible\n1.5,2,30,40,TRUE\n1,2,3,4,FALSE\n5,6,7,8,TRUE\n",
        "# xmin ymin xmax ymax\n1.5 2 31.5 42\nnan nan nan nan\n# later\n5 6 12 14\n",
        "x1,y1,x2,y2,x3,y3,x4,y4\n1.5,2,31.5,2,31.5,42,1.5,42\nnan,nan,nan,nan\n5,6,12,6,12,14,5,14\n",
        "1.5,2,31.5,2,31.5,42,1.5,42\n0\n5,6,7,8\n",
    ],
)
def test_reader_gives_the_same_boxes_for_each_spelling(load, text):
    sequence = load(text, 3)
    np.testing.assert_array_equal(sequence.boxes, [(1.5, 2, 30, 40), ABSENT, (5, 6, 7, 8)])
    assert sequence.is_scored.all()


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("xtl,ytl,xbr,ybr", CORNERS),
        ("x_min,y_min,x_max,y_max", CORNERS),
        ("x0,y0,x1,y1", CORNERS),
        ("x1,y1,x2,y2", CORNERS),
        ("Left,Top,Right,Bottom", CORNERS),
        ("x1,y1,w,h", BOXES),
        ("bbox_x,bbox_y,bbox_width,bbox_height", BOXES),
        ("cx,cy,w,h", CENTERS),
        ("x_center,y_center,width,height", CENTERS),
        ("frame,id,bb_left,bb_top,bb_width,bb_height,conf,x,y,z", MOT_ROWS),
        *(("", MOT_ROWS[:, :count]) for count in (7, 8, 9, 10)),
    ],
)
def test_reader_converts_each_convention(load, header, rows):
    np.testing.assert_allclose(load(format_rows(rows, header)).boxes, BOXES)


@pytest.mark.parametrize(
    ("text", "label_format"),
    [
        (format_rows(CORNERS), "xyxy"),
        (format_rows(CENTERS, "a,b,c,d"), "cxcywh"),
        (format_rows(MOT_ROWS[:, :6]), "mot"),
        (format_rows(MOT_ROWS[:, [0, 2, 3, 4, 5]]), "frame,x,y,w,h"),
        (format_rows(np.hstack([BOXES[:, :2], CORNERS[:, [2, 1]], CORNERS[:, 2:]])), "polygon"),
    ],
)
def test_ambiguous_file_needs_its_format_named(load, text, label_format):
    with pytest.raises(InputError, match="--truth-format"):
        load(text)
    np.testing.assert_allclose(load(text, label_format=label_format).boxes, BOXES)


def test_large_box_near_the_origin_is_not_taken_for_corners(load):
    boxes = [(20 - index, 30 - index, 100 + 2 * index, 200 + 2 * index) for index in range(12)]
    np.testing.assert_array_equal(load(format_rows(boxes), 12).boxes, boxes)


def test_named_format_reinterprets_the_headers_columns(load):
    np.testing.assert_allclose(load(format_rows(CENTERS, "x,y,w,h"), label_format="cxcywh").boxes, BOXES)


def test_unknown_format_name_is_rejected():
    with pytest.raises(SettingsError, match="'corners' is unknown"):
        FileFormat("corners")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,2,3,4\n1,2,x,4", "line 2: 'x' is not a number"),
        ("1,2,3,4\n1,2,3", "line 2: the row has 3 cells"),
        ("1,2,3,4\n1,,3,4", "line 2: the box lacks"),
        ("1,2,3,4\n1,inf,3,4", "line 2: the box lacks"),
        ("x1,y1,x2,y2\n100,200,30,40\n1,2,3,4", "line 2: read as x1,y1,x2,y2, the box has a negative size"),
        ("frame,x,y,w,h\n0,1,2,3,4\n#DIV/0!,1,2,3,4", "line 3: '#DIV/0!' is not a number"),
        ('x,y,w,h,note\n1,2,3,4,\n1,2,3,4,"open', "line 3 has an unclosed quotation mark"),
        ("x,y,w,h\n995.5,238,62,40\n1,029.5,238,62,40", "line 3: the row has 5 cells"),
        ("x,y,w,h,note\n995.5,238,62,40,\n1,029.5,238,62,40,", "line 3: the row has 6 cells"),
        ("x;y;w;h\n995;238;62;40\n1,029;238;62;40", "line 3: the comma in '1,029' is ambiguous"),
        ("x,y,w,h,w\n1,2,3,4,5\n1,2,3,4,5", "several columns named 'w'"),
        ("cx,cy,w,h\n.5,.5,.1,.1\n.5,.5,.1,.1", "not fractions"),
        ("frame,x,y,w,h\n0,1,2,3,4\n0,5,6,7,8", "different boxes for frame 0"),
        ("frame,x,y,w,h\n0,1,2,3,4\n0.5,5,6,7,8", "line 3: the frame is missing or invalid"),
        ("frame,x,y,w,h\n0,1,2,3,4\n7,5,6,7,8", "labels 8 frames, but images has 2"),
        ("frame,x,y,w,h\n0,1,2,3,4\n1e14,5,6,7,8", "the recording has 2"),
        ("stamp,x,y,w,h\n9,5,6,7,8", "no frame has the stamp 9.000"),
        ("1,2,3,4\n1,2,3,4\n1,2,3,4", "labels 3 frames, but images has 2"),
        ("m1,2,3,4,100,100\n1,2,3,4", "line 1: invalid run-length mask"),
        ("1\x00,\x002\x00", "not UTF-8"),
        ("", "no rows"),
    ],
)
def test_invalid_file_error_names_the_cause(load, text, cause):
    with pytest.raises(InputError, match=f"labels.csv.*{cause}"):
        load(text, 2)


@pytest.mark.parametrize("row", ["1.029,5;238;62;40", "1,029.5;238;62;40", "1 029,5;238;62;40", '"1,029.5",238,62,40'])
def test_unambiguous_thousands_separator_is_removed(load, row):
    assert load(row, 1).boxes.tolist() == [[1029.5, 238, 62, 40]]


def test_empty_rows_are_padding_if_the_frame_count_says_so(load):
    assert load("x,y,w,h\n,,,\n1,2,30,40\n,,,\n1,2,30,40\n,,,\n", 2).visible.all()
    assert load("1,2,30,40\n,,,\n1,2,30,40\n,,,\n,,,\n", 3).visible.tolist() == [True, False, True]


@pytest.mark.parametrize(
    "text",
    [
        "frame,x,y,w,h\n4,,,,\n0,1,2,3,4\n2,5,6,7,8",
        "stamp,x,y,w,h\n0,1,2,3,4\n0.067,5,6,7,8\n0.13,,,,",
        "Time [ms],x,y,w,h\n0,1,2,3,4\n67,5,6,7,8\n133,,,,",
        "frame,stamp,id,x,y,w,h,state\n0,9,a,1,2,3,4,tracking\n2,9,a,5,6,7,8,uncertain\n4,9,a,5,6,7,8,lost",
    ],
)
def test_sparse_rows_label_only_their_frames(load, text):
    sequence = load(text)
    assert sequence.is_scored.tolist() == [True, False] * 3
    np.testing.assert_array_equal(sequence.boxes[::2], [(1, 2, 3, 4), (5, 6, 7, 8), ABSENT])


def test_frames_from_one_need_an_option_unless_they_reach_the_last_frame(load):
    text = "frame,x,y,w,h\n1,1,2,3,4\n3,5,6,7,8"
    assert load(text, 3).visible.tolist() == [True, False, True]
    with pytest.raises(InputError, match="--first-frame"):
        load(text, 4)
    assert load(text, 4, first_frame_number=0).visible.tolist() == [False, True, False, True]
    assert load(text, 4, first_frame_number=1).visible.tolist() == [True, False, True, False]


def test_model_labeled_rows_are_scored_only_on_request(load):
    text = "frame,stamp,x,y,w,h,labeled_by\n1,0,1,2,3,4,user\n2,0,5,6,7,8,model\n3,0,,,,,user"
    sequence = load(text, 5)
    assert sequence.is_scored.tolist() == [False, True, False, True, False]
    assert "1 of 3 rows" in sequence.warnings[0]
    assert load(text, 5, use_model_labels=True).visible.tolist() == [False, True, True, False, False]


def test_mot_file_with_several_objects_needs_an_id(load, load_all):
    rows = [(frame, 7, 50, 60, 10, 20, 1, 1, 1) for frame in range(1, 7)]
    rows += [(1, 9, 5, 6, 7, 8, 1, 1, 1), (2, 9, 5, 6, 7, 8, 0, 1, 1), (4, 9, 5, 6, 7, 8, 1, 1, 0)]
    with pytest.raises(InputError, match=r"2 objects; pass --id .* 7, 9"):
        load(format_rows(rows))
    sequence = load(format_rows(rows), object_id="9")
    assert sequence.visible.tolist() == [True] + [False] * 5
    assert sequence.is_scored.tolist() == [True, False, True, True, True, True]
    assert [sequence.name for sequence in load_all(format_rows(rows), object_id="all")] == ["images-7", "images-9"]


def test_cvat_track_has_corners_rotations_and_absences(load):
    corners = 'xtl="10" ytl="20" xbr="40" ybr="30"'
    text = f"""<annotations><track id="3" label="car">
        <box frame="0" outside="0" {corners}/><box frame="1" outside="1" {corners}/>
        <box frame="3" outside="0" rotation="90" {corners}/></track></annotations>"""
    sequence = load(text, 5, "labels.xml")
    np.testing.assert_allclose(sequence.boxes, [(10, 20, 30, 10), ABSENT, ABSENT, (20, 10, 10, 30), ABSENT])
    assert sequence.is_scored.tolist() == [True] * 4 + [False]


def test_cvat_images_are_selected_by_label(load):
    boxes = '<box label="car" xtl="1" ytl="2" xbr="4" ybr="6"/><box label="bus" xtl="5" ytl="5" xbr="9" ybr="9"/>'
    text = f'<annotations><image id="0">{boxes}</image><image id="1">{boxes}</image></annotations>'
    assert load(text, 2, "labels.xml", object_id="car").boxes.tolist() == [[1, 2, 3, 4]] * 2


@given(st.integers(0, 10**6))
def test_mask_box_equals_the_decoded_masks(seed):
    generator = np.random.default_rng(seed)
    mask = generator.random(generator.integers(1, 9, 2)) < 0.15
    runs = np.diff([0, *np.flatnonzero(np.diff(mask.ravel(), prepend=False)), mask.size])
    rows, columns = np.nonzero(mask)
    expected = (10 + columns.min(), 20 + rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1) if mask.any() else ABSENT
    np.testing.assert_array_equal(compute_mask_box(["m10", "20", *map(str, (*mask.shape[::-1], *runs))]), expected)


@given(
    st.lists(
        st.sampled_from([*'012,,;\t \n\n.-"#m', "nan", "1e999", "30,40,50,60\n", "x,y,w,h", "frame,", "stamp,", "id,"]),
        max_size=30,
    )
)
def test_arbitrary_text_is_read_or_rejected_with_an_input_error(tmp_path_factory, tokens):
    path = tmp_path_factory.getbasetemp() / "arbitrary.csv"
    path.write_text("".join(tokens))
    try:
        table = read_label_table(path, FileFormat())
    except InputError as error:
        assert str(path) in str(error)
    else:
        assert table.regions.shape[1] in (4, 8)
