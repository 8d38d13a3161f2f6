from compatibility.public_surface import public_surface, released_surface


def test_the_public_surface_changes_only_by_deliberate_additions():
    now, released = public_surface(), released_surface()
    assert not released - now, "programs rely on these, so they must keep working"
    assert not now - released, "if these are meant to be public, run public_surface.py"
