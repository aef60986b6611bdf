import pytest
from pydantic import ValidationError

from comitia_service.settings import Settings


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"tls_key": __file__}, "COMITIA_TLS_CERT"),
        ({"api_key": "two words"}, "ASCII"),
        ({"database_url": "mysql://user:hunter2@db/x"}, "postgresql://"),
        ({"blob_url": "relative/folder"}, "absolute"),
        ({"s3_endpoint": "http://127.0.0.1:1"}, "s3://"),
        ({"blob_url": "s3://bucket", "s3_access_key_id": "id"}, "both"),
        ({"dask_scheduler": "scheduler:8786"}, "HOST:PORT"),
        ({"dask_scheduler": "tcp://scheduler.example:8786"}, "certificates"),
        ({"dask_scheduler": "tls://127.0.0.1:8786"}, "COMITIA_DASK_TLS_DIR"),
        ({"root_path": "//elsewhere.example"}, "root_path"),
    ],
)
def test_settings_that_cannot_work_are_refused_without_showing_secrets(settings, cause):
    with pytest.raises(ValidationError, match=cause) as refusal:
        Settings(**settings)
    assert "hunter2" not in str(refusal.value)


def test_variables_set_limits_and_an_empty_one_counts_as_unset(monkeypatch):
    monkeypatch.setenv("COMITIA_MAX_K", "7")
    monkeypatch.setenv("COMITIA_TLS_CERT", "")
    settings = Settings()
    assert (settings.limits.max_k, settings.tls_cert) == (7, None)
