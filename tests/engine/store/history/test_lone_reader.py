"""An adapter that leads must not miss the events that its predecessor's last read takes from their consumer group."""

from tests.support.stores.instance import Instance


def test_a_lone_reader_notices_events_that_another_was_given(redis_url):
    with Instance(redis_url) as instance, Instance(redis_url) as former:
        instance.lead()

        def changed():
            return instance.store.log.changed_workloads("kubernetes", 1, is_alone=True)

        assert changed() is None
        assert former.store.log.changed_workloads("kubernetes", 1) is None
        for taken, later in (("a", ()), ("b", ("c",))):
            instance.submit(taken)
            assert f"default/{taken}" in former.store.log.changed_workloads("kubernetes", 1)
            instance.submit(*later)
            assert changed() is None
            assert changed() == set()
        instance.submit("d")
        assert changed() == {"default/d"}
