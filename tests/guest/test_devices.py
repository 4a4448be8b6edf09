"""What the snapshot says that a device offers, against how QEMU was started."""
from results import Run
from test_platforms import job, on  # noqa: F401


@on()
def test_features_capsets_and_contexts_are_the_devices(job, platform):  # noqa: F811
    snapshot = Run(job, "work").snapshot
    device, = snapshot["devices"]
    notes = " ".join(snapshot["source"]["notes"])
    has_3d, has_venus = platform.gpu in ("3d", "venus"), platform.gpu == "venus"
    kinds = {row["process"]: row["kind"] for row in Run(job, "work").queue()["contexts"]}

    assert ("virgl" in device["features"]) == has_3d == ("has no 3D" not in notes)
    assert ("venus" in (device["capsets"] or [])) == has_venus == ("Venus passes" in notes)
    assert kinds.get("uploader") == ("virgl" if has_3d else None)
    assert kinds.get("vulkan") == ("venus" if has_venus else None)
