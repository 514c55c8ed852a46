import subprocess
import threading

from tests.retrieval.service.support import (
    METRICS_TOKEN,
    PATIENCE_SECONDS,
    base64,
    client_of,
    detail_of,
    ok,
    served,
)
from tests.toy_models import toy


def test_each_tenant_has_its_options_requests_and_searches(server, admin, tenant):
    other = server.client(tenant=f"not {tenant}")
    for payload in (b"x" * 10, b"x" * 30):
        ok(admin.post("/oak/option/create", json={"payload": base64(payload)}))
    ok(admin.post("/v1/records", json={"text": "the wifi password is otter"}))
    for client in (admin, admin, other):
        ok(client.post("/v1/search", json={"query": "wifi password", "now": "2030-01-01"}))
    assert detail_of(admin.get("/v1/records/unknown"), 404)

    def ours(name, **labels):
        return server.metric(f"recallplan_{name}", tenant=tenant, **labels)

    assert (ours("options"), ours("option_utility_mean")) == (2, 3)
    assert server.metric("recallplan_options", tenant=f"not {tenant}") == 0
    assert ours("requests_total", route="/v1/records/{id}", status="404") == 1
    assert ours("request_duration_seconds_count", route="/v1/search") == 2
    assert ours("searches_total", coverage="direct") == ours("searches_total") == 2
    assert [ours("search_cache_total", result=each) for each in ("hit", "miss")] == [1, 1]
    assert ours("degraded_searches_total") == ours("store_failures_total") == 0


def test_a_slow_model_degrades_a_search_and_a_failed_one_gives_503():
    answered = threading.Event()

    def misbehave(texts):
        if any("slow" in text for text in texts):
            answered.wait(PATIENCE_SECONDS)
        if any("broken" in text for text in texts):
            raise OSError("the model's server is down")

    with served(embedder=toy("toy", 8, misbehave)) as server:
        client = server.client()
        ok(client.post("/v1/records", json={"text": "the wifi password"}))
        ok(client.post("/v1/search", json={"query": "wifi"}))  # builds the index
        slow = client.post("/v1/search", json={"query": "slow wifi", "timeout": 0.5})
        answered.set()

        assert ok(slow)["degraded"]
        assert server.metric("recallplan_degraded_searches_total", tenant="acme") == 1
        assert "model" in detail_of(client.post("/v1/search", json={"query": "broken"}), 503)


def test_promtool_accepts_them_and_no_label_is_a_clients_text(server, promtool):
    client = server.client(tenant='a "quoted"\\\nname')
    ok(client.post("/oak/option/create", json={"payload": "aGk="}))
    ok(client.post("/v1/search", json={"query": "marmalade"}))
    for method, path in [("GET", "/marmalade"), ("GET", "/v1/records/marmalade"), ("COPY", "/")]:
        client.request(method, path)

    text = server.client_with(METRICS_TOKEN).get("/metrics").text

    subprocess.run([promtool, "check", "metrics"], input=text, text=True, check=True)
    assert "recallplan_option_utility_mean{" in text
    assert "marmalade" not in text
    assert "COPY" not in text


def test_no_key_opens_them(server, admin):
    for client in (admin, server.client_with(None), server.client_with(METRICS_TOKEN[:-1])):
        assert "metrics_token" in detail_of(client.get("/metrics"), 401)


def test_they_are_off_without_a_token_or_a_port():
    with served(metrics_token=None) as server:
        assert "off" in detail_of(server.client_with(None).get("/metrics"), 401)


def test_a_port_of_their_own_serves_them_and_nothing_else():
    with (
        served(metrics_token=None, metrics_port=0) as server,
        client_of(server.metrics_url, server.key()) as scraper,
    ):
        assert "recallplan_store_up 1" in scraper.get("/metrics").text
        assert scraper.get("/metrics", headers={"Host": "rebound.example"}).status_code == 421
        assert detail_of(scraper.get("/v1/me"), 404)
        assert detail_of(server.client().get("/metrics"), 404)
