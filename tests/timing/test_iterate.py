"""What an iterate takes over from the one before it."""

from dataclasses import replace

import numpy as np

import postproc
from postproc.timing.iterate import SplineIterate


def test_errors_after_a_local_change_are_those_measured_afresh(monkeypatch):
    seen, with_controls = [], SplineIterate.with_controls
    monkeypatch.setattr(
        SplineIterate, "with_controls", lambda old, new: seen.append(old) or with_controls(old, new)
    )
    profile = postproc.load_profile("ur5e")
    waves = 0.2 * np.sin(np.outer(np.linspace(0, 20, 400), [1, 0.7, 1.3, 0.4, 0.9, 1.1]))
    postproc.plan(profile.home + waves, profile, tolerance=None)
    iterate = seen[-1]
    before, controls = iterate.errors.copy(), iterate.controls.copy()
    controls[[20, len(controls) // 2]] += 1e-3
    moved = with_controls(iterate, controls)
    assert "errors" in vars(moved)
    np.testing.assert_allclose(moved.errors, replace(moved).errors, atol=1e-9)
    assert np.abs(moved.errors - before).max() > 0.1
    np.testing.assert_array_equal(iterate.errors, before)
