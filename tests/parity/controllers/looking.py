"""Reading what controllers have done."""

from tools.waiting import eventually


def status(target, kind, name):
    return target.read(kind, name).get("status", {})


def conditions(target, kind, name):
    return {
        each["type"]: (each["status"], each.get("reason")) for each in status(target, kind, name).get("conditions", ())
    }


def names(target, kind, **query):
    return [each["metadata"]["name"] for each in target.list(kind, **query)]


def wait_for_status(target, kind, name, **wanted):
    def reached():
        found = status(target, kind, name)
        assert {key: found.get(key) for key in wanted} == wanted, found

    eventually(reached)


def wait_for_event(target, about, reason, message):
    def seen():
        events = target.list("events", fieldSelector=f"involvedObject.name={about},reason={reason}")
        assert any(event["message"].startswith(message) for event in events), [event["message"] for event in events]

    eventually(seen)


def wait_until_gone(target, kind, *wanted):
    """The named objects, or all of the kind."""
    eventually(lambda: not [name for name in names(target, kind) if not wanted or name in wanted])


def manifest(api_version, kind, name, **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}
