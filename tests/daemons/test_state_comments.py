"""Salt's own states that pass with a comment that says they failed."""

from lab.masterless import Masterless

# A stand-in for the service module, in which no change takes effect.
SERVICE = """
def start(name): pass
def mask(name, runtime): pass
def unmask(name, runtime): pass
def masked(name, runtime=False): return name == "hidden" and not runtime
"""
STATES = {
    "mask": {"service.masked": [{"name": "web"}]},
    "unmask": {"service.unmasked": [{"name": "hidden"}]},
    "already": {"service.masked": [{"name": "hidden"}]},
}


def test_a_state_fails_when_its_comment_says_that_it_did(make_lab):
    idle = make_lab(engine=False, minions=(), start=False)
    idle.write_sls("comments", STATES)
    folder = idle.root / "modules" / "modules"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "stand_in.py").write_text(SERVICE)

    def failed(config):
        done = Masterless(idle, {"providers": {"service": "stand_in"}, **config}).call("state.apply", "comments")
        states = done.json["local"].items()
        return done.code, {tag.split("_|-")[1]: each["comment"] for tag, each in states if not each["result"]}

    assert failed({}) == (0, {})
    code, comments = failed({"module_executors": ["reconcile", "direct_call"]})
    assert (code, set(comments)) == (1, {"mask", "unmask"})
    assert all("builtin:state-comment" in comment for comment in comments.values())
