from concurrent.futures import ThreadPoolExecutor

from siam_tracker_ros.ros.diagnostics import Diagnostics, Level


def test_fault_is_counted_always_logged_at_a_limited_rate_and_reported_for_one_period():
    log = []
    times = iter([0, 1, 2, 7, 8, 9])
    diagnostics = Diagnostics(lambda *entry: log.append(entry), lambda: next(times))
    for message in ("first", "second", "third"):
        diagnostics.report_fault("bad_frames", message)
    assert log == [(Level.WARN, "first"), (Level.WARN, "third")]
    assert diagnostics.finish_period()[:2] == (Level.WARN, "third")
    report = diagnostics.finish_period()
    assert (report.level, report.message, report.values["bad_frames"]) == (Level.OK, "OK", 3)


def test_rates_cover_the_period_and_counts_from_all_threads():
    times = iter([0, 2, 4])
    diagnostics = Diagnostics(print, lambda: next(times))
    with ThreadPoolExecutor(4) as executor:
        list(executor.map(lambda _: diagnostics.record_frame(0.002, 0.005), range(400)))
    values = diagnostics.finish_period().values
    assert (values["output_rate_hz"], values["update_ms"], values["latency_ms"]) == (200, 2, 5)
    assert diagnostics.finish_period().values["output_rate_hz"] == 0
