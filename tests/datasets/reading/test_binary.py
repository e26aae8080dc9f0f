"""Binary formats, each written by its usual library."""

import struct

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from openpyxl import Workbook
from scipy.io import savemat

from sensorbench.datasets import DataError, load
from sensorbench.datasets.reading import Layout, read_table

MATRIX = np.random.default_rng(0).normal(size=(240, 3))
NAMED = {"t": np.arange(240) / 100, "signals": MATRIX, "label": np.arange(240) // 200}


def save_hdf5(path, arrays):
    import h5py

    with h5py.File(path, "w") as file:
        for name, array in arrays.items():
            file[f"run/{name}"] = array


SAVERS = {"npz": lambda path, arrays: np.savez(path, **arrays), "mat": savemat, "h5": save_hdf5}


@pytest.mark.parametrize("matrix", [MATRIX, MATRIX.T, MATRIX.astype(">f8")])
def test_a_bare_array(tmp_path, matrix):
    np.save(tmp_path / "rig.npy", matrix)
    np.testing.assert_equal(read_table(tmp_path / "rig.npy").rows.to_numpy(), MATRIX)


@pytest.mark.parametrize("suffix", SAVERS)
def test_named_arrays_of_one_length_stand_side_by_side(tmp_path, suffix):
    SAVERS[suffix](tmp_path / f"rig.{suffix}", NAMED | {"gains": np.ones(3 + 1)})
    table = read_table(tmp_path / f"rig.{suffix}")
    assert list(table.rows) == ["signals[0]", "signals[1]", "signals[2]"]
    np.testing.assert_equal([table.times, table.labels], [NAMED["t"], NAMED["label"]])
    np.testing.assert_equal(table.rows.to_numpy(), MATRIX)


def test_arrays_of_different_lengths_need_a_choice(tmp_path):
    np.savez(tmp_path / "a.npz", first=MATRIX, second=MATRIX[:100])
    with pytest.raises(DataError, match="'first', 'second'; name one"):
        read_table(tmp_path / "a.npz")
    assert len(read_table(tmp_path / "a.npz", Layout(sheet="second")).rows) == 100


def test_a_pickled_array_is_not_opened(tmp_path):
    np.savez(tmp_path / "a.npz", x=np.array([{}], object))
    with pytest.raises(DataError, match="allow_pickle"):
        read_table(tmp_path / "a.npz")


@pytest.mark.parametrize("slower", [1, 2])
def test_tdms_waveforms_bring_their_times(tmp_path, slower):
    from nptdms import ChannelObject, TdmsWriter

    start = {"wf_start_time": np.datetime64("2025-03-14T06:00:00", "us"), "wf_start_offset": 0.0}
    with TdmsWriter(tmp_path / "rig.tdms") as writer:
        writer.write_segment(
            [
                ChannelObject("rig", "a", MATRIX[:, 0].copy(), start | {"wf_increment": 0.5}),
                ChannelObject(
                    "rig", "b", MATRIX[::slower, 1].copy(), start | {"wf_increment": slower / 2}
                ),
            ]
        )
    table = read_table(tmp_path / "rig.tdms")
    assert list(table.times) == list(1741932000 + np.arange(240) / 2)
    assert list(table.rows["b"]) == list(MATRIX[::slower, 1].repeat(slower))


def test_a_ulog_counts_microseconds(tmp_path):
    def message(kind, body):
        return struct.pack("<HB", len(body), ord(kind)) + body

    rows = [struct.pack("<HQff", 0, 8_000_000 + 4000 * n, n, -n) for n in range(3)]
    (tmp_path / "log.ulg").write_bytes(
        b"ULog\x01\x12\x35\x01"
        + struct.pack("<Q", 0)
        + message("F", b"gyro:uint64_t timestamp;float[2] rad;")
        + message("A", struct.pack("<BH", 0, 0) + b"gyro")
        + b"".join(message("D", row) for row in rows)
    )
    table = read_table(tmp_path / "log.ulg")
    assert table.rows.to_dict("list") == {"gyro.rad[0]": [0, 1, 2], "gyro.rad[1]": [0, -1, -2]}
    assert list(table.times) == [8, 8.004, 8.008]


@pytest.mark.parametrize("suffix", ["npy", "npz", "mat", "h5", "tdms", "ulg", "json", "lvm", "bin"])
def test_a_damaged_file_is_named(tmp_path, suffix):
    (tmp_path / f"a.{suffix}").write_bytes(bytes(range(256)))
    with pytest.raises(DataError, match=rf"a\.{suffix}"):
        read_table(tmp_path / f"a.{suffix}")


def test_folders_of_parquet_are_columns_and_no_classes(tmp_path):
    frame = pd.DataFrame({"time": np.arange(240), "flow": MATRIX[:, 0], "head": MATRIX[:, 1]})
    frame.assign(month=frame["time"] // 24).to_parquet(tmp_path / "lake", partition_cols=["month"])
    dataset = load(tmp_path / "lake")
    assert (dataset.task, dataset.channels) == ("detection", ["flow", "head"])
    assert list(dataset.units[0].train[0].rows["flow"]) == list(MATRIX[:180, 0])
    fleet = pd.concat([frame.assign(pump=name) for name in "AB"])
    fleet.to_parquet(tmp_path / "fleet", partition_cols=["pump"], index=False)
    assert [name for name, _ in read_table(tmp_path / "fleet").by_group()] == ["A", "B"]


def sheet_with(path, cell):
    book = Workbook()
    for row in [["speed", "flow", "head", "label"], *([*row, 0] for row in MATRIX)]:
        book.active.append(row)
    book.active[cell] = "checked"
    book.save(path)
    return path


@pytest.mark.parametrize("cell", ["M50", "M1", "H300"])
def test_a_remark_beside_the_table_is_left_out(tmp_path, cell):
    table = read_table(sheet_with(tmp_path / "a.xlsx", cell))
    assert (list(table.rows), table.schema.roles.label) == (["speed", "flow", "head"], "label")
    assert len(table.rows) == 240


def test_one_far_cell_is_refused_before_the_sheet_is_laid_out(tmp_path):
    with pytest.raises(DataError, match="reach to row 100,000 and column 702; delete"):
        read_table(sheet_with(tmp_path / "a.xlsx", "ZZ100000"))


@pytest.mark.parametrize("packing", ["none", "FILE", "MESSAGE", "lone file"])
def test_a_bag_keys_joints_by_name_and_skips_what_it_cannot_decode(tmp_path, packing):
    from rosbags import rosbag2
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    store = get_typestore(Stores.LATEST)
    store.register(get_types_from_msg("uint8 IDLE=3\nfloat64 RPM", "rig/msg/Motor"))
    header = store.types["std_msgs/msg/Header"](
        store.types["builtin_interfaces/msg/Time"](0, 0), ""
    )

    def joints(**positions):
        values, empty = np.array(list(positions.values())), np.empty(0)
        return store.types["sensor_msgs/msg/JointState"](
            header, list(positions), values, empty, empty
        )

    path, motor = tmp_path / "run", store.types["rig/msg/Motor"](RPM=900.0)
    writer = rosbag2.Writer(path, version=9)
    if packing in ("FILE", "MESSAGE"):
        writer.set_compression(rosbag2.CompressionMode[packing], rosbag2.CompressionFormat.ZSTD)
    with writer:
        kinds = {"/j": "sensor_msgs/msg/JointState", "/m": "rig/msg/Motor", "/x": "rig/msg/Motor"}
        links = {n: writer.add_connection(n, kind, typestore=store) for n, kind in kinds.items()}
        writer.write(links["/x"], 10**9, b"\x00\x01")
        for topic, message in (("/j", joints(arm=1.0)), ("/j", joints(grip=2.0)), ("/m", motor)):
            writer.write(links[topic], 10**9, store.serialize_cdr(message, kinds[topic]))
    if packing == "lone file":
        with pa.output_stream(tmp_path / "run.db3.zstd", compression="zstd") as packed:
            packed.write(next(path.glob("*.db3")).read_bytes())
        path = tmp_path / "run.db3.zstd"
    table = read_table(path)
    expected = {"/j.position[arm]": [1], "/j.position[grip]": [2], "/m.RPM": [900]}
    assert table.rows.to_dict("list") == expected
    assert "left out '/x' (cannot be decoded)" in table.notes


FRAME = pd.DataFrame(
    {
        "flow (l/s)": MATRIX[:, 0],
        "label": ["normal"] * 200 + ["lëak"] * 40,
        "n": np.arange(240) % 7,
    },
    pd.date_range("2025-03-14 07:00", periods=240, freq="s", tz="Europe/Rome"),
)


def assert_is_frame(table):
    assert table.rows.to_dict("list") == FRAME.drop(columns="label").to_dict("list")
    assert list(table.labels) == list(FRAME["label"])
    assert list(table.times) == list(1741932000 + np.arange(240))


@pytest.mark.filterwarnings("ignore:serializing objects")
@pytest.mark.parametrize(
    ("frame", "options"),
    [
        (FRAME, {}),
        (FRAME.rename_axis("when").reset_index(), {}),
        (FRAME.tz_convert("UTC"), {"format": "table"}),
        (FRAME.astype({"label": "category"}), {"format": "table", "data_columns": ["n"]}),
    ],
)
def test_a_frame_that_pandas_stored_keeps_its_index_and_labels(tmp_path, frame, options):
    frame.to_hdf(tmp_path / "a.h5", key="rig/meter", **options)
    assert_is_frame(read_table(tmp_path / "a.h5"))


def test_a_stored_frame_needs_no_attributes_and_its_pickles_are_not_run(tmp_path):
    import h5py

    rows = np.zeros(240, [("index", "i8"), ("values_block_0", "f8", 3)])
    rows["index"], rows["values_block_0"] = FRAME.index.as_unit("ns").asi8, MATRIX
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["meter/table"] = rows
    table = read_table(tmp_path / "a.h5")
    assert (table.rows.shape, table.times[1]) == ((240, 3), 1741932001)
    with h5py.File(tmp_path / "a.h5", "a") as file:
        file["meter"].attrs["info"] = np.bytes_(f"cos\nmkdir\n(V{tmp_path}/ran\ntR.".encode())
    with pytest.raises(DataError, match="not a whole HDF5 file"):
        read_table(tmp_path / "a.h5")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("version", ["v7", "v7.3"])
def test_matlabs_timetables_and_strings(tmp_path, version):
    import matio

    title = np.array([["rig 3"]], np.dtypes.StringDType())
    frame = FRAME.tz_convert(None).rename_axis("Time").astype({"label": "string", "n": float})
    matio.save_to_mat(tmp_path / "a.mat", {"log": frame, "title": title}, version=version)
    assert_is_frame(read_table(tmp_path / "a.mat"))
    matio.save_to_mat(tmp_path / "b.mat", {"v": MATRIX, "title": title}, version=version)
    np.testing.assert_equal(read_table(tmp_path / "b.mat").rows.to_numpy(), MATRIX)


def test_tdms_groups_that_are_named_after_a_date_stay_apart(tmp_path):
    from nptdms import ChannelObject, TdmsWriter

    groups = {f"07/09/2012 06:58:23 PM - Level{n}": n for n in (1, 2, 4)}
    with TdmsWriter(tmp_path / "a.tdms") as writer:
        for group, n in groups.items():
            line = ChannelObject(group, "line", np.full(40 // n, n), {"wf_increment": n / 2})
            writer.write_segment([line])
    assert read_table(tmp_path / "a.tdms").rows.to_numpy().tolist() == [[1, 2, 4]] * 40


def test_a_bag_of_ros_2_humble_has_no_definitions(tmp_path):
    import sqlite3
    from contextlib import closing

    from rosbags import rosbag2
    from rosbags.typesys import Stores, get_typestore

    store, kind = get_typestore(Stores.ROS2_HUMBLE), "sensor_msgs/msg/Range"
    stamp = store.types["builtin_interfaces/msg/Time"](0, 0)
    message = store.types[kind](store.types["std_msgs/msg/Header"](stamp, ""), 0, 1, 0, 4, 2.5)
    with rosbag2.Writer(tmp_path / "run", version=8) as writer:
        link = writer.add_connection("/sonar", kind, typestore=store)
        writer.write(link, 10**9, store.serialize_cdr(message, kind))
    with closing(sqlite3.connect(path := tmp_path / "run/run.db3")) as database, database:
        database.execute("DELETE FROM message_definitions")
        database.execute("UPDATE schema SET schema_version = 3")
    assert list(read_table(path).rows["/sonar.range"]) == [2.5]
